# Rejects a C compiler that is too old for the C23 features that the sources use.

if(NOT (CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
        AND NOT (CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22
            AND CMAKE_C_COMPILER_FRONTEND_VARIANT STREQUAL "GNU"))
    message(FATAL_ERROR
        "vkpool is written in C23 and requires GCC 16 or later, or Clang 22 or later (not clang-cl), but "
        "CMAKE_C_COMPILER (${CMAKE_C_COMPILER}) is ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. "
        "Set CC to a supported compiler and configure a new build directory. docs/installing.md explains how "
        "to get one, and how to link vkpool into a program that another compiler builds.")
endif()
