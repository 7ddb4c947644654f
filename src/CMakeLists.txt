add_library(vkpool
    base/callback_scope.c
    base/chunks.c
    base/host.c
    base/lock.c
    base/log.c
    base/sort.c
    base/sparse_array.c
    base/thread.c
    range/best_fit.c
    range/engine.c
    range/first_fit.c
    range/linear_fit.c
    range/node_table.c
    range/ranges.c
    range/validate_engine.c
    device/barrier.c
    device/chain.c
    device/device.c
    device/features.c
    device/format.c
    device/memory_types.c
    device/usage.c
    device/usage_chain.c
    device/wishes.c
    sync/retire_queue.c
    sync/timeline.c
    heap/block.c
    heap/block_mapping.c
    heap/budget.c
    heap/growth.c
    heap/retention.c
    alloc/allocate.c
    alloc/arena.c
    alloc/bind_gate.c
    alloc/block_list.c
    alloc/deferred_free.c
    alloc/free.c
    alloc/guards.c
    alloc/immediate_free.c
    alloc/listener.c
    alloc/maintenance.c
    alloc/mapping.c
    alloc/metadata.c
    alloc/pool.c
    alloc/pressure.c
    alloc/progress.c
    alloc/range_request.c
    alloc/request.c
    alloc/search.c
    alloc/search_list.c
    alloc/timeline.c
    alloc/type_cache.c
    alloc/use.c
    resource/alloc.c
    resource/bind.c
    resource/binding.c
    resource/buffer.c
    resource/external.c
    resource/handle.c
    resource/image.c
    resource/image_completeness.c
    resource/many.c
    resource/planes.c
    resource/query.c
    resource/requirements.c
    resource/saved_create_info.c
    resource/slice.c
    resource/sparse.c
    resource/special_info.c
    stream/clear_image.c
    stream/copy.c
    stream/copy_chunk.c
    stream/copy_commands.c
    stream/copy_target.c
    stream/flush_batch.c
    stream/readback_queue.c
    stream/region.c
    stream/ring.c
    stream/ring_buffer.c
    stream/transfer.c
    defrag/block_exclusion.c
    defrag/block_lookup.c
    defrag/build_plan.c
    defrag/defrag.c
    defrag/defrag_context.c
    defrag/defrag_snapshot.c
    defrag/defragmenter.c
    defrag/execute_plan.c
    defrag/move_planner.c
    defrag/pending_move.c
    defrag/placement_simulation.c
    defrag/plan_compaction.c
    defrag/plan_contiguous.c
    defrag/plan_drain.c
    defrag/ranges_defrag.c
    defrag/record_copy.c
    defrag/recreate_resource.c
    defrag/select_plan.c
    alias/alias.c
    alias/alias_builder.c
    alias/alias_set.c
    alias/plan_greedy.c
    alias/plan_search.c
    alias/plan_table.c
    alias/planner.c
    alias/takeover.c
    inspect/json_writer.c
    inspect/shortage.c
    inspect/snapshot.c
    inspect/stats.c
    inspect/text.c
    inspect/trace.c
    inspect/trace_file.c
    inspect/validate.c
    inspect/walk.c
    pool.c
)
add_library(vkpool::vkpool ALIAS vkpool)
vkpool_strict(vkpool)
# A struct may grow in a minor release, so the minor version is part of the shared library's name.
set_target_properties(vkpool PROPERTIES
    C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    DEFINE_SYMBOL VKPOOL_BUILD_SHARED
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(vkpool
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(vkpool PUBLIC vkpool::vulkan_headers PRIVATE Threads::Threads)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # gcc packs neighbouring scalar stores into vectors, which slows the hot paths by a twentieth.
    target_compile_options(vkpool PRIVATE -fno-tree-slp-vectorize)
endif()
# -O3 makes the code a tenth larger and no faster. Sections let a link with --gc-sections drop unused functions.
target_compile_options(vkpool PRIVATE $<$<CONFIG:Release>:-O2> -ffunction-sections -fdata-sections)
if(VKPOOL_COVERAGE)
    target_compile_options(vkpool PRIVATE -O0 --coverage -fprofile-update=atomic)
    target_link_options(vkpool PUBLIC --coverage)
endif()
