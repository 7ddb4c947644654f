# shellcheck shell=bash disable=SC2154
# Checks the versions of the C compiler and CMake. Sourced by common.sh.

min_gcc_version=16
min_clang_version=22
min_cmake_version=4.4

# is_version_at_least VERSION MIN_VERSION
is_version_at_least() {
    [ -n "$1" ] && printf '%s\n' "$2" "$1" | sort -V -C
}

# Prints why the C compiler is unsupported, or nothing if it is supported.
get_compiler_error() {
    local compiler macros name=GCC version min_version=$min_gcc_version
    read -ra compiler <<<"${CC:-cc}"
    if ! macros=$("${compiler[@]}" -dM -E -x c /dev/null 2>/dev/null); then
        echo "the C compiler (${compiler[*]}) was not found; GCC $min_gcc_version or later is required"
        return
    fi
    version=$(sed -n 's/^#define __clang_major__ //p' <<<"$macros")
    if [ -n "$version" ]; then
        name=Clang min_version=$min_clang_version
    else
        version=$(sed -n 's/^#define __GNUC__ //p' <<<"$macros")
    fi
    is_version_at_least "$version" "$min_version" ||
        echo "the C compiler (${compiler[*]}) is $name $version; $name $min_version or later is required"
}

# Prints why CMake is unsupported, or nothing if it is supported.
get_cmake_error() {
    local version
    if ! version=$(cmake --version 2>/dev/null); then
        echo "cmake was not found; CMake $min_cmake_version or later is required"
        return
    fi
    version=$(sed -n 's/^cmake version //p' <<<"$version")
    is_version_at_least "$version" "$min_cmake_version" ||
        echo "cmake is version $version; CMake $min_cmake_version or later is required"
}

# Exits with installation instructions unless both the C compiler and CMake are supported.
require_toolchain() {
    local errors
    errors=$(get_compiler_error && get_cmake_error)
    [ -n "$errors" ] || return 0
    cat >&2 <<TEXT
run: ${errors//$'\n'/$'\n'run: }

conda-forge has both GCC $min_gcc_version and CMake $min_cmake_version. With micromamba on the PATH:

    $root/run toolchain ~/vkpool-toolchain
    export PATH=~/vkpool-toolchain/bin:\$PATH

Clang $min_clang_version also works: install it and set CC=clang-$min_clang_version. After a change of compiler, delete $root/build.
TEXT
    exit 1
}
