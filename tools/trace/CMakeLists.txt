add_library(vkpool_trace STATIC ids.c reader.c syntax.c)
vkpool_strict(vkpool_trace)
target_include_directories(vkpool_trace PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
