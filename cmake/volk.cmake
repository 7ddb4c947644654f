# Defines the target vkpool_volk if volk is installed. The command, samples, tests and benchmarks load Vulkan with it.

find_path(VKPOOL_VOLK_DIR volk.c HINTS ${VKPOOL_VULKAN_INCLUDE} ENV VULKAN_SDK
    PATH_SUFFIXES include volk include/volk)
if(NOT VKPOOL_VOLK_DIR)
    return()
endif()

# The files are copied because volk's directory may contain Vulkan headers other than VKPOOL_VULKAN_INCLUDE's.
configure_file(${VKPOOL_VOLK_DIR}/volk.c volk/volk.c COPYONLY)
configure_file(${VKPOOL_VOLK_DIR}/volk.h volk/volk.h COPYONLY)
add_library(vkpool_volk STATIC ${CMAKE_CURRENT_BINARY_DIR}/volk/volk.c)
target_include_directories(vkpool_volk SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/volk ${VKPOOL_VULKAN_INCLUDE})
target_compile_definitions(vkpool_volk PUBLIC VK_NO_PROTOTYPES)
target_link_libraries(vkpool_volk PUBLIC ${CMAKE_DL_LIBS})
