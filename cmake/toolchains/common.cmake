# Settings shared by the cross toolchain files, which set `platform` and CMAKE_C_COMPILER_TARGET first.

# Debian's cross GCC does not support C23. Clang finds that toolchain's C library from the target triple.
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_LINKER_TYPE LLD)

# CMake searches for headers and libraries only in build/cross/PLATFORM, which scripts/cross populates.
get_filename_component(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR}/../../build/cross/${platform} ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_PREFIX_PATH /)
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_FIND_ROOT_PATH}/lib/pkgconfig)
