/* Tracks the allocations of test_allocation.h, and checks each against its request. */
#include "support/test_allocation.h"

#include "support/resource_helpers.h"

static test_allocation items[300000];
static size_t item_count;

VkResult try_allocate_item(vkpool_alloc_desc desc, test_allocation **out)
{
    if (fixture.free_tracked_resources != free_all_items) { /* the first allocation of this fixture */
        fixture.free_tracked_resources = free_all_items;
        item_count = 0;
    }
    assert_true(item_count < ARRAY_LENGTH(items));
    test_allocation *item = &items[item_count];
    const vkpool_allocation *allocation = &item->allocation;
    VkResult result = vkpool_alloc(fixture.pool, &desc, &item->allocation);
    if (result != VK_SUCCESS) {
        assert_true(!allocation->id && !allocation->memory);
        return result;
    }
    assert_int_equal(allocation->size, desc.requirements.size);
    assert_int_equal(allocation->offset % desc.requirements.alignment, 0);
    assert_true(desc.requirements.memoryTypeBits >> allocation->memory_type & 1);
    item->registration = sim_register_range(fixture.sim, allocation->memory, allocation->offset,
                                            allocation->size, (sim_kind)desc.kind);
    item_count++;
    if (out)
        *out = item;
    return VK_SUCCESS;
}

test_allocation *allocate_item_from(vkpool_alloc_desc desc)
{
    test_allocation *item = nullptr;
    assert_success(try_allocate_item(desc, &item));
    return item;
}

test_allocation *allocate_item(VkDeviceSize size, vkpool_access access)
{
    return allocate_item_from(make_alloc_desc(size, access));
}

void free_item(test_allocation *item)
{
    sim_unregister_range(fixture.sim, item->registration);
    assert_success(vkpool_free(fixture.pool, &item->allocation));
    *item = (test_allocation){};
}

void free_all_items(void)
{
    for (size_t i = 0; i < item_count; i++)
        free_item(&items[i]);
    item_count = 0;
}
