/* The bins of the best-fit index, and the operations on multi-size classes.
 *
 * A bin is a node of the node table: `hole` is its size, next_same_size its list, `prev` and `next` its
 * children, and incoming_link the pointer to it. The bins of a class form a digital trie. The path to a bin
 * is a prefix of the low size bits, those that the class ignores, of every bin in its subtree. So the depth
 * is at most the number of those bits. */
#include "range/best_fit.h"

#include <string.h>

/* With more bins than this, the faster searches of the fine classes justify their memory. */
constexpr unsigned MAX_COARSE_BIN_COUNT = 64;

static_assert(offsetof(vkpool_node, next_same_size) == 0);

void vkpool_best_fit_init(vkpool_best_fit_index *best_fit, vkpool_node_table *table, uint64_t max_size)
{
    best_fit->cached_hole = &best_fit->sentinel;
    best_fit->nodes = table;
    best_fit->max_size = max_size;
}

/* Allocates empty classes. The caller frees the previous ones. */
static VKPOOL_COLD bool best_fit_allocate_classes(vkpool_best_fit_index *best_fit, unsigned class_bits)
{
    vkpool_best_fit_index mapping = {.classes_per_power_of_two = UINT64_C(1) << class_bits,
                                     .class_bits = class_bits};
    /* Searches find classes through the bitmap, so no class above that of max_size is accessed. */
    size_t count = vkpool_get_class_index(&mapping, best_fit->max_size) + 1;
    vkpool_size_class_table *classes =
        vkpool_host_alloc(best_fit->nodes->host, 1, sizeof *classes + count * sizeof classes->entries[0]);
    if (!classes)
        return false;
    memset(classes, 0, sizeof *classes);
    for (size_t i = 0; i < count; i++)
        classes->entries[i] = (vkpool_size_class){.head = &best_fit->sentinel};
    best_fit->classes = classes;
    best_fit->classes_per_power_of_two = mapping.classes_per_power_of_two;
    best_fit->class_bits = class_bits;
    return true;
}

bool vkpool_best_fit_create_classes(vkpool_best_fit_index *best_fit)
{
    assert(!best_fit->classes);
    return best_fit_allocate_classes(best_fit, VKPOOL_COARSE_CLASS_BITS);
}

void vkpool_best_fit_destroy(vkpool_best_fit_index *best_fit)
{
    vkpool_host_free(best_fit->nodes->host, best_fit->classes);
}

static vkpool_node *bin_create(vkpool_best_fit_index *best_fit, vkpool_node **link, uint64_t size)
{
    assert(!*link);
    vkpool_node *bin = vkpool_create_bin_node(best_fit->nodes);
    best_fit->bin_count++;
    bin->next_same_size = &best_fit->sentinel;
    bin->incoming_link = link;
    bin->hole = size;
    bin->prev = bin->next = nullptr;
    return *link = bin;
}

static void bin_attach(vkpool_node **link, vkpool_node *bin)
{
    *link = bin;
    if (bin)
        bin->incoming_link = link;
}

/* Replaces `bin` with a leaf of its subtree; the path to `bin` is a valid prefix for any of them. */
static void bin_destroy(vkpool_best_fit_index *best_fit, vkpool_node *bin)
{
    assert(vkpool_node_is_bin(bin) && best_fit->bin_count > 0 && *bin->incoming_link == bin);
    vkpool_node *leaf = bin;
    while (leaf->prev || leaf->next)
        leaf = leaf->next ? leaf->next : leaf->prev;
    *leaf->incoming_link = nullptr;
    if (leaf != bin) {
        bin_attach(&leaf->prev, bin->prev);
        bin_attach(&leaf->next, bin->next);
        bin_attach(bin->incoming_link, leaf);
    }
    vkpool_push_free_node(best_fit->nodes, bin);
    best_fit->bin_count--;
}

/* Returns the smallest of `smallest`, which may be nullptr, and the bins in the subtree of `bin`. */
static vkpool_node *bin_find_smallest(vkpool_node *bin, vkpool_node *smallest)
{
    for (; bin; bin = bin->prev ? bin->prev : bin->next)
        if (!smallest || bin->hole < smallest->hole)
            smallest = bin;
    return smallest;
}

static vkpool_node *bin_find_at_least(const vkpool_best_fit_index *best_fit, vkpool_node *bin, uint64_t size)
{
    vkpool_node *smallest = nullptr;
    vkpool_node *larger = nullptr; /* the deepest bypassed subtree whose sizes all exceed `size` */
    for (uint64_t path = vkpool_get_bin_path(best_fit, size); bin; path <<= 1) {
        if (bin->hole >= size && (!smallest || bin->hole < smallest->hole))
            smallest = bin;
        if (!(path >> 63) && bin->next)
            larger = bin->next;
        bin = path >> 63 ? bin->next : bin->prev;
    }
    return bin_find_smallest(larger, smallest);
}

static void best_fit_move_list(vkpool_node **destination, vkpool_node *first)
{
    *destination = first;
    first->incoming_link = destination;
}

void vkpool_best_fit_insert_multi_size(vkpool_best_fit_index *best_fit, vkpool_size_class *size_class,
                                       vkpool_node *node)
{
    assert(size_class->head->hole && size_class->head->hole != node->hole);
    vkpool_node *head = size_class->head;
    if (node->hole < head->hole) {
        best_fit_move_list(
            &bin_create(best_fit, vkpool_find_bin_link(best_fit, size_class, head->hole), head->hole)
                 ->next_same_size,
            head);
        size_class->head = &best_fit->sentinel;
        vkpool_best_fit_link_node(&size_class->head, node);
    } else {
        vkpool_node **link = vkpool_find_bin_link(best_fit, size_class, node->hole);
        vkpool_best_fit_link_node(&(*link ? *link : bin_create(best_fit, link, node->hole))->next_same_size,
                                  node);
    }
}

void vkpool_best_fit_unlink_multi_size(vkpool_best_fit_index *best_fit, vkpool_size_class *size_class,
                                       vkpool_node **link)
{
    assert(size_class->bins);
    if (*link != &best_fit->sentinel)
        return;
    vkpool_node *list_owner = (vkpool_node *)link; /* next_same_size is the first member */
    if (link == &size_class->head) {
        list_owner = bin_find_smallest(size_class->bins, nullptr);
        best_fit_move_list(link, list_owner->next_same_size);
    }
    if (vkpool_node_is_bin(list_owner))
        bin_destroy(best_fit, list_owner);
}

/* Inserts a whole list of holes, whose size is not yet in the index. */
static void best_fit_insert_list(vkpool_best_fit_index *best_fit, vkpool_node *first)
{
    vkpool_node *tail = first->next_same_size;
    vkpool_best_fit_insert_hole(best_fit, first);
    first->next_same_size = tail;
}

/* Rebuilds the index with fine classes. The time is linear in the number of distinct sizes, not of holes, and
 * it runs while that number is still small. If out of host memory, the index stays coarse. */
static VKPOOL_COLD void best_fit_refine(vkpool_best_fit_index *best_fit)
{
    assert(best_fit->class_bits == VKPOOL_COARSE_CLASS_BITS);
    vkpool_size_class_table *old_classes = best_fit->classes;
    size_t count = vkpool_get_class_index(best_fit, best_fit->max_size) + 1;
    if (!best_fit_allocate_classes(best_fit, VKPOOL_FINE_CLASS_BITS))
        return;
    /* The caller may have checked the generation of the first free node, so that node must remain first. */
    vkpool_node *first_free_node =
        best_fit->nodes->free_count ? vkpool_pop_free_node(best_fit->nodes) : nullptr;
    for (vkpool_size_class *size_class = old_classes->entries; size_class != old_classes->entries + count;
         size_class++) {
        if (size_class->head != &best_fit->sentinel)
            best_fit_insert_list(best_fit, size_class->head);
        while (size_class->bins) {
            vkpool_node *first = size_class->bins->next_same_size;
            bin_destroy(best_fit, size_class->bins);
            best_fit_insert_list(best_fit, first);
        }
    }
    if (first_free_node)
        vkpool_push_free_node(best_fit->nodes, first_free_node);
    vkpool_host_free(best_fit->nodes->host, old_classes);
}

/* Continues vkpool_best_fit_find_class_head when the summary word of `word` has no higher bit set. */
vkpool_node *vkpool_best_fit_scan_summary(vkpool_best_fit_index *best_fit, size_t word)
{
    const vkpool_size_class_table *classes = best_fit->classes;
    for (size_t i = word / 64 + 1; i < VKPOOL_COUNT_OF(classes->summary); i++) {
        if (classes->summary[i]) {
            word = i * 64 + vkpool_count_trailing_zeros(classes->summary[i]);
            return classes->entries[word * 64 + vkpool_count_trailing_zeros(classes->words[word])].head;
        }
    }
    return &best_fit->sentinel;
}

/* Continues vkpool_best_fit_find when the head of the class of `size` is smaller than `size`. */
vkpool_node *vkpool_best_fit_find_multi_size(vkpool_best_fit_index *best_fit, uint64_t size)
{
    size_t index = vkpool_get_class_index(best_fit, size);
    const vkpool_node *bin = bin_find_at_least(best_fit, best_fit->classes->entries[index].bins, size);
    vkpool_node *node = bin ? bin->next_same_size : vkpool_best_fit_find_class_head(best_fit, index + 1);
    if (best_fit->bin_count > MAX_COARSE_BIN_COUNT && best_fit->class_bits == VKPOOL_COARSE_CLASS_BITS)
        best_fit_refine(best_fit);
    return node;
}

/* The cached hole is ordered last among the holes of its size. */
vkpool_node *vkpool_best_fit_find_next(vkpool_best_fit_index *best_fit, const vkpool_node *node)
{
    if (node != best_fit->cached_hole && node->next_same_size != &best_fit->sentinel)
        return node->next_same_size;
    if (node != best_fit->cached_hole && node->hole == best_fit->cached_hole->hole)
        return best_fit->cached_hole;
    return node->hole == UINT64_MAX ? &best_fit->sentinel : vkpool_best_fit_find(best_fit, node->hole + 1);
}

uint64_t vkpool_best_fit_get_largest_hole(const vkpool_best_fit_index *best_fit)
{
    if (!best_fit->classes)
        return 0;
    const vkpool_size_class_table *classes = best_fit->classes;
    size_t top = vkpool_get_class_index(best_fit, best_fit->max_size) / 64 / 64;
    while (top && !classes->summary[top])
        top--;
    size_t word = top * 64 + vkpool_floor_log2(classes->summary[top] | 1);
    const vkpool_size_class *size_class =
        &classes->entries[word * 64 + vkpool_floor_log2(classes->words[word] | 1)];
    uint64_t largest = vkpool_max(size_class->head->hole, best_fit->cached_hole->hole);
    for (const vkpool_node *bin = size_class->bins; bin; bin = bin->next ? bin->next : bin->prev)
        largest = vkpool_max(largest, bin->hole);
    return largest;
}
