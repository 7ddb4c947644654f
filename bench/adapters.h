/* Declares every adapter. A vkpool adapter and a VMA adapter with the same suffix do the same job. This
 * header compiles as C and C++. */
#ifndef BENCH_ADAPTERS_H
#define BENCH_ADAPTERS_H

#include "adapter.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Except for `ranges`, all adapters of one allocator share a state type, so the `pool` adapter can fill an
 * allocator that another adapter then uses. */
extern const adapter adapter_vkpool_pool, adapter_vma_pool;           /* requirements-only allocations */
extern const adapter adapter_vkpool_resources, adapter_vma_resources; /* one buffer or image per event */
/* The adapter creates the buffer, and the allocator allocates and binds its memory. */
extern const adapter adapter_vkpool_application_buffers, adapter_vma_application_buffers;
extern const adapter adapter_vkpool_ranges, adapter_vma_ranges;
extern const adapter adapter_vma_named; /* vkpool uses adapter_config.allocation_name */
extern const adapter adapter_vkpool_slices;
extern const adapter adapter_vkpool_deferred, adapter_vma_deferred;
extern const adapter adapter_vkpool_ring, adapter_vma_ring; /* a slice is freed with its frame */
extern const adapter adapter_vkpool_upload, adapter_vkpool_upload_with_barriers, adapter_vma_upload;

/* As `pool`, but EVENT_OTHER is the named operation, on the event's allocation where it takes one. */
extern const adapter adapter_vkpool_create, adapter_vma_create;
extern const adapter adapter_vkpool_create_arena, adapter_vma_create_arena;
extern const adapter adapter_vkpool_find_type, adapter_vma_find_type;
extern const adapter adapter_vkpool_query, adapter_vma_query;
extern const adapter adapter_vkpool_rename, adapter_vma_rename;
extern const adapter adapter_vkpool_user_data, adapter_vma_user_data;
extern const adapter adapter_vkpool_map, adapter_vma_map;
extern const adapter adapter_vkpool_flush, adapter_vma_flush;
extern const adapter adapter_vkpool_flush_many, adapter_vma_flush_many;
extern const adapter adapter_vkpool_write, adapter_vma_write;
extern const adapter adapter_vkpool_read, adapter_vma_read;
extern const adapter adapter_vkpool_invalidate, adapter_vma_invalidate;
extern const adapter adapter_vkpool_dedicated, adapter_vma_dedicated;
extern const adapter adapter_vkpool_pages, adapter_vma_pages;
extern const adapter adapter_vkpool_stats, adapter_vma_stats;
extern const adapter adapter_vkpool_walk, adapter_vma_walk;
extern const adapter adapter_vkpool_snapshot, adapter_vma_snapshot;
extern const adapter adapter_vkpool_plan, adapter_vma_plan;

/* Baselines. */
extern const adapter adapter_list_walk;   /* ranges as an unindexed list of holes */
extern const adapter adapter_driver_only; /* the Vulkan calls of `resources`, with no allocator */
extern const adapter adapter_memcpy_only; /* the copies of `upload` */

/* Defragment the state of a `pool` adapter until no move remains. */
defrag_cost defragment_vkpool(void *opaque);
defrag_cost defragment_vma(void *opaque);

/* The address of a VMA adapter or function, or nullptr if VMA is not built in or --vkpool-only is set. */
#ifdef BENCH_HAS_VMA
#define VMA_OR_NULL(name) (options.vkpool_only ? nullptr : &(name))
#else
#define VMA_OR_NULL(name) nullptr
#endif

#ifdef __cplusplus
}
#endif

#endif
