# The package configuration file for find_package(vkpool). It defines vkpool::vkpool.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/vulkan_headers.cmake")
if(TARGET vkpool::vulkan_headers)
    include("${CMAKE_CURRENT_LIST_DIR}/vkpoolTargets.cmake")
else()
    set(vkpool_FOUND FALSE)
endif()
