/* vkpool_get_shortage: why the last failed request ran out of memory. */
#include "vkpool/budget.h"

#include "alloc/pool.h"

VkResult vkpool_get_shortage(vkpool *pool, vkpool_shortage *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_shortage){};
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_lock_pool(pool);
    *out = pool->allocator.last_shortage;
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}
