# Tests that the CI checks in scripts/ detect the violations that they exist for.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
    return()
endif()

add_test(NAME check_layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test-check-layers)
add_test(NAME check_skipped_tests COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test-check-skipped-tests)
set_tests_properties(check_layers check_skipped_tests PROPERTIES LABELS host)
