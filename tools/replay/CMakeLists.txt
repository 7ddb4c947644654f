add_library(vkpool_replay STATIC device.c replay.c)
vkpool_strict(vkpool_replay)
target_include_directories(vkpool_replay PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(vkpool_replay PUBLIC vkpool::vkpool vkpool_sim vkpool_trace)
