include(${PROJECT_SOURCE_DIR}/cmake/volk.cmake)

add_subdirectory(sim)
add_subdirectory(trace)
add_subdirectory(replay)
if(VKPOOL_BUILD_TOOLS)
    add_subdirectory(vkpool)
endif()
