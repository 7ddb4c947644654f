# Defines vkpool::vulkan_headers, for vkpool's build and for find_package(vkpool). An existing
# Vulkan::Headers target takes precedence. The Vulkan loader is not required.

if(TARGET vkpool::vulkan_headers)
    return()
endif()

if(TARGET Vulkan::Headers)
    add_library(vkpool::vulkan_headers INTERFACE IMPORTED)
    target_link_libraries(vkpool::vulkan_headers INTERFACE Vulkan::Headers)
    return()
endif()

find_path(VKPOOL_VULKAN_INCLUDE vulkan/vulkan_core.h
    HINTS ${Vulkan_INCLUDE_DIR} ENV VULKAN_SDK
    PATH_SUFFIXES include
    DOC "The directory that contains vulkan/vulkan_core.h")
if(EXISTS "${VKPOOL_VULKAN_INCLUDE}/vulkan/vulkan_core.h")
    add_library(vkpool::vulkan_headers INTERFACE IMPORTED)
    target_include_directories(vkpool::vulkan_headers INTERFACE "${VKPOOL_VULKAN_INCLUDE}")
else()
    string(CONCAT vkpool_NOT_FOUND_MESSAGE
        "vkpool requires the Vulkan headers. Install them (libvulkan-dev, or the Vulkan SDK), "
        "or set VKPOOL_VULKAN_INCLUDE to the directory that contains vulkan/vulkan_core.h.")
endif()
