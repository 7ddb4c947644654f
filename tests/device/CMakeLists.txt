vkpool_add_topic_tests(memory_type version features_gpu)
if(TARGET vkpool_app)
    vkpool_add_topic_tests(address_gpu LIBRARIES vkpool_app)
    vkpool_add_shaders(test_device_address_gpu follow_addresses.comp)
endif()

# The registry that belongs to the Vulkan headers in use. The test compiles the internal format table itself.
set(registry ${VKPOOL_VULKAN_INCLUDE}/../share/vulkan/registry/vk.xml)
if(NOT CMAKE_CROSSCOMPILING)
    find_package(LibXml2 QUIET)
endif()
if(LibXml2_FOUND AND EXISTS ${registry})
    vkpool_add_test(device_format SOURCES format_test.c ${PROJECT_SOURCE_DIR}/src/device/format.c
        LIBRARIES LibXml2::LibXml2)
    target_include_directories(test_device_format PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(test_device_format PRIVATE VULKAN_REGISTRY="${registry}")
else()
    message(STATUS "The format table is not tested: it requires libxml2 and ${registry}")
endif()
