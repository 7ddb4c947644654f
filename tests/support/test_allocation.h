/* Requirements-only allocations in the fixture's pool. Each is registered with the simulated device, which
 * then checks it for overlap, granularity and shared atoms. Closing the fixture frees those that remain. */
#ifndef TESTS_SUPPORT_TEST_ALLOCATION_H
#define TESTS_SUPPORT_TEST_ALLOCATION_H

#include "support/fixture.h"

typedef struct test_allocation {
    vkpool_allocation allocation;
    uint64_t registration; /* from sim_register_range */
} test_allocation;

/* `out` may be null. The result is valid until free_all_items is called or the fixture closes. */
[[nodiscard]] VkResult try_allocate_item(vkpool_alloc_desc desc, test_allocation **out);
/* These two assert success. The second uses make_alloc_desc. */
test_allocation *allocate_item_from(vkpool_alloc_desc desc);
test_allocation *allocate_item(VkDeviceSize size, vkpool_access access);

void free_item(test_allocation *item);
void free_all_items(void);

#endif
