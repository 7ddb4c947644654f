/* The node table's salt, its growth, and the lists of pending nodes. */
#include "range/node_table.h"

void vkpool_node_table_init(vkpool_node_table *table, const vkpool_host_allocator *host)
{
    /* The counter distinguishes the tables of one copy of the library, even at a reused address. The
     * counter's address distinguishes two copies of the library in one process. */
    static _Atomic uint64_t table_count;
    uint64_t salt = atomic_fetch_add_explicit(&table_count, 1, memory_order_acq_rel) +
                    ((uint64_t)(uintptr_t)&table_count << 16);
    for (int round = 0; round < 3; round++)
        salt = (salt ^ salt >> 29) * UINT64_C(0x9E3779B97F4A7C15);
    *table = (vkpool_node_table){.salt = (salt ^ salt >> 32) | VKPOOL_KEY_DEAD, .host = host};
}

void vkpool_node_table_destroy(vkpool_node_table *table)
{
    vkpool_chunks_destroy(&table->nodes, table->host);
}

bool vkpool_node_table_free_last_chunk(vkpool_node_table *table)
{
    return vkpool_chunks_shrink(&table->nodes, table->host);
}

static bool node_table_grow(vkpool_node_table *table)
{
    uint32_t first_index = table->nodes.item_count;
    if (first_index >= VKPOOL_KEY_DEAD - VKPOOL_CHUNK_ITEMS)
        return false;
    vkpool_node *nodes = vkpool_chunks_grow(&table->nodes, table->host, sizeof *nodes + sizeof(uint32_t));
    if (!nodes)
        return false;
    for (uint32_t i = VKPOOL_CHUNK_ITEMS; i--;) {
        nodes[i].key = first_index + i;
        vkpool_push_free_node(table, &nodes[i]);
    }
    return true;
}

bool vkpool_node_table_refill(vkpool_node_table *table)
{
    while (!vkpool_node_table_is_ready(table)) {
        if (table->free_count >= VKPOOL_NODES_PER_RANGE)
            vkpool_pop_free_node(table); /* retired permanently, because its generation would wrap */
        else if (!node_table_grow(table))
            return false;
    }
    return true;
}

/* Returns the link of node `index`, which holds the index of the next node in its pending list. */
static uint32_t *node_table_get_pending_link(vkpool_node_table *table, uint32_t index)
{
    uint32_t index_in_chunk = index % VKPOOL_CHUNK_ITEMS;
    vkpool_node *chunk = vkpool_get_node(table, index - index_in_chunk);
    return (uint32_t *)(chunk + VKPOOL_CHUNK_ITEMS) + index_in_chunk;
}

void vkpool_push_pending_node(vkpool_node_table *table, vkpool_pending_list *list, vkpool_node *node)
{
    uint32_t index = vkpool_get_node_index(node);
    assert(vkpool_node_is_pending(node) && vkpool_get_node(table, index) == node);
    assert(!list->count || list->first != index);
    *node_table_get_pending_link(table, index) = list->first;
    list->first = index;
    list->count++;
}

vkpool_node *vkpool_pop_pending_node(vkpool_node_table *table, vkpool_pending_list *list)
{
    if (!list->count)
        return nullptr;
    vkpool_node *node = vkpool_get_node(table, list->first);
    assert(vkpool_node_is_pending(node));
    list->first = *node_table_get_pending_link(table, list->first);
    list->count--;
    return node;
}
