/* Allocates and binds the memory of an alias set. */
#ifndef VKPOOL_ALIAS_ALIAS_BUILDER_H
#define VKPOOL_ALIAS_ALIAS_BUILDER_H

#include "alias/alias_set.h"
#include "base/log.h"

/* Fills a newly created `set` from `desc`, which has been validated and is not empty. Sets takeover_count and
 * the three byte totals of `*out`, which must be zeroed. After a failure, `set` holds the allocations made so
 * far. The pool's lock must not be held. */
[[nodiscard]] VkResult vkpool_build_alias_set(vkpool *pool, const vkpool_call *call,
                                              const vkpool_alias_desc *desc, vkpool_alias_set *set,
                                              vkpool_aliases *out);

#endif
