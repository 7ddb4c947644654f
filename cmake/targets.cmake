# Build settings shared by the project's targets. All are PRIVATE, so none affects a project that links vkpool.

# Compiles `target` as C23 with the project's warnings, which are errors if VKPOOL_WERROR is set.
function(vkpool_strict target)
    # C_STANDARD_REQUIRED puts -std=gnu23 in compile_commands.json even where it is the compiler's default,
    # which clang-tidy needs because its own default is older.
    set_target_properties(${target} PROPERTIES C_STANDARD 23 C_STANDARD_REQUIRED ON)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion $<$<BOOL:${VKPOOL_WERROR}>:-Werror>)
endfunction()

# vkpool_strict for test code. cmocka passes every test case a `state` parameter that few use, and tests
# initialize only the leading fields of large structs. cmocka's assertions are not declared noreturn, so GCC
# reports uninitialized variables on paths that a failed assertion never reaches.
function(vkpool_strict_test target)
    vkpool_strict(${target})
    target_compile_options(${target} PRIVATE -Wno-unused-parameter -Wno-missing-field-initializers
        $<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endfunction()

# Defines the target `cmocka` if it is installed. Not every distribution ships its CMake package.
function(vkpool_find_cmocka)
    find_path(VKPOOL_CMOCKA_INCLUDE cmocka.h)
    find_library(VKPOOL_CMOCKA_LIBRARY cmocka)
    if(VKPOOL_CMOCKA_INCLUDE AND VKPOOL_CMOCKA_LIBRARY AND NOT TARGET cmocka)
        add_library(cmocka UNKNOWN IMPORTED)
        set_target_properties(cmocka PROPERTIES
            IMPORTED_LOCATION ${VKPOOL_CMOCKA_LIBRARY}
            INTERFACE_INCLUDE_DIRECTORIES ${VKPOOL_CMOCKA_INCLUDE})
    endif()
endfunction()

# vkpool_add_test(NAME SOURCES files... [LIBRARIES targets...] [LABELS labels...]): a cmocka program.
# CONTRIBUTING.md lists the labels.
function(vkpool_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
    add_executable(test_${name} ${arg_SOURCES})
    vkpool_strict_test(test_${name})
    target_link_libraries(test_${name} PRIVATE vkpool::vkpool cmocka ${arg_LIBRARIES})
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 600)
endfunction()
