add_library(vkpool_sim STATIC
    barrier.c bind.c clear.c costs.c device.c entry_points.c execute.c external.c features.c formats.c host.c
    image_state.c layout.c mapping.c memory.c objects.c ownership.c physical.c platform.c queue.c
    real_layouts.c record.c resource.c semaphore.c shader.c spans.c validation.c)
vkpool_strict(vkpool_sim)
target_include_directories(vkpool_sim PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(vkpool_sim SYSTEM PUBLIC ${VKPOOL_VULKAN_INCLUDE})
target_link_libraries(vkpool_sim PUBLIC Threads::Threads)

find_path(VKPOOL_JANSSON_INCLUDE jansson.h)
find_library(VKPOOL_JANSSON_LIBRARY jansson)
if(VKPOOL_JANSSON_INCLUDE AND VKPOOL_JANSSON_LIBRARY)
    add_library(vkpool_sim_json STATIC json.c)
    vkpool_strict(vkpool_sim_json)
    target_include_directories(vkpool_sim_json SYSTEM PUBLIC ${VKPOOL_JANSSON_INCLUDE})
    target_link_libraries(vkpool_sim_json PUBLIC vkpool_sim ${VKPOOL_JANSSON_LIBRARY})
else()
    message(STATUS "vkpool: skipping device file support, which requires Jansson")
endif()
