add_test(NAME docs_examples_compile
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DCOMPILER=${CMAKE_C_COMPILER}
        -DOUT=${CMAKE_CURRENT_BINARY_DIR}/examples
        "-DINCLUDES=${VKPOOL_VULKAN_INCLUDE};$<$<TARGET_EXISTS:vkpool_volk>:${VKPOOL_VOLK_DIR}>"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/compile_examples.cmake)
set_tests_properties(docs_examples_compile PROPERTIES LABELS package)
