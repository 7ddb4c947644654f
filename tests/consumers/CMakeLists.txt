# Tests each integration method with a program outside the checkout that allocates on a real driver.
# Where these tests cannot run, the amalgamation is only compiled.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING OR NOT TARGET vkpool_volk)
    add_library(consumer_amalgamation OBJECT ${VKPOOL_AMALGAMATION}/vkpool.c)
    vkpool_strict(consumer_amalgamation)
    add_dependencies(consumer_amalgamation amalgamation)
    target_link_libraries(consumer_amalgamation PRIVATE vkpool::vulkan_headers)
    return()
endif()

# Never built: it adds main.c to compile_commands.json, for clang-tidy and editors.
add_library(consumer_flags OBJECT EXCLUDE_FROM_ALL project/main.c)
target_link_libraries(consumer_flags PRIVATE vkpool::vkpool)

foreach(method static_install shared_install add_subdirectory fetch_content packages amalgamation cxx)
    add_test(NAME consumer_${method} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test-consumer ${method} ${PROJECT_BINARY_DIR})
    set_tests_properties(consumer_${method} PROPERTIES
        LABELS "gpu;package"
        ENVIRONMENT "VERSION=${PROJECT_VERSION};VOLK=${VKPOOL_VOLK_DIR};CMAKE_GENERATOR=${CMAKE_GENERATOR}"
        TIMEOUT 600)
endforeach()
