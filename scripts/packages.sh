# shellcheck shell=bash disable=SC2034,SC2154
# The Debian packages that each command requires, and the functions that install from Debian and conda-forge.
# Sourced by common.sh. The C compiler and CMake are not listed: toolchain.sh checks them.

library_packages=(ninja-build binutils libc6-dev libvulkan-dev)
driver_packages=(libvulkan-volk-dev mesa-vulkan-drivers vulkan-validationlayers)
sample_packages=("${library_packages[@]}" "${driver_packages[@]}" glslang-tools libstb-dev libglfw3-dev)
tool_packages=("${library_packages[@]}" libjansson-dev libvulkan-volk-dev)
source_packages=("${sample_packages[@]}" libjansson-dev libcmocka-dev libxml2-dev)
test_packages=("${source_packages[@]}" g++ git pkgconf dpkg-dev file chromium xvfb xauth)
sanitizer_packages=(clang-22 libclang-rt-22-dev llvm-22) # llvm-22 has the symbolizer for stack traces

has_header() {
    echo "#include <$1>" | "${CC:-cc}" ${VULKAN_SDK:+"-I$VULKAN_SDK/include"} -E - >/dev/null 2>&1
}

# is_installed PACKAGE: a program counts if it is on the PATH, whatever installed it. Without dpkg, a library
# is detected by its header, and a missing driver or layer is reported later by the program that loads it.
is_installed() {
    case $1 in
    ninja-build) command -v ninja ;;
    binutils) command -v nm ;;
    glslang-tools) command -v glslangValidator ;;
    xvfb) command -v Xvfb ;;
    qemu-user) command -v qemu-aarch64 ;;
    lib* | mesa-* | vulkan-* | gcc-mingw-* | dpkg-dev | llvm-* | wine64)
        if command -v dpkg-query; then
            dpkg-query -W -f '${db:Status-Status}\n' "$1" | grep -x installed
        else
            case $1 in
            libvulkan-dev) has_header vulkan/vulkan_core.h ;;
            libvulkan-volk-dev) has_header volk.h || has_header volk/volk.h ;;
            libstb-dev) has_header stb/stb_image.h || has_header stb_image.h ;;
            libglfw3-dev) has_header GLFW/glfw3.h ;;
            libjansson-dev) has_header jansson.h ;;
            libxml2-dev) command -v xml2-config ;;
            libcmocka-dev) has_header cmocka.h ;;
            esac
        fi
        ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

# require_packages PACKAGE...: checks the toolchain, then installs the missing packages. Where it cannot
# install them, it lists them and exits.
require_packages() {
    require_toolchain
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    command -v apt-get >/dev/null ||
        exit_with_error "install your system's equivalents of these Debian packages, then retry: ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || exit_with_error "run this as root, then retry: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    log_info "installing with apt-get: ${missing[*]}"
    # One unreachable source fails the update, but the other sources may still provide the packages.
    run_quietly "${as_root[@]}" apt-get update || true
    run_quietly "${as_root[@]}" apt-get install -y --no-install-recommends "${missing[@]}" ||
        exit_with_error "could not install ${missing[*]}"
}

# create_conda_environment PREFIX PACKAGE...: replaces PREFIX with an environment of conda-forge packages,
# unless it was created from the same package list. On failure it logs the reason and returns 1.
create_conda_environment() {
    local prefix=$1
    shift
    [ "$(cat "$prefix/requested-packages" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        log_info "micromamba is not on the PATH, and is required to install from conda-forge: $*"
        return 1
    fi
    log_info "installing from conda-forge into $prefix: $*"
    # micromamba replaces an existing environment, and rejects any other non-empty directory.
    run_quietly micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@" &&
        echo "$*" >"$prefix/requested-packages"
}

# install_conda_packages NAME PACKAGE...: installs into build/conda/NAME.
install_conda_packages() {
    create_conda_environment "$root/build/conda/$1" "${@:2}"
}

# Prints the directory that contains vma/vk_mem_alloc.h, or nothing if VMA is unavailable.
find_vma_include() {
    if [ -n "${VKPOOL_VMA_INCLUDE-}" ]; then
        [ -f "$VKPOOL_VMA_INCLUDE/vma/vk_mem_alloc.h" ] ||
            exit_with_error "VKPOOL_VMA_INCLUDE ($VKPOOL_VMA_INCLUDE) does not contain vma/vk_mem_alloc.h"
        (cd "$VKPOOL_VMA_INCLUDE" && pwd)
    elif install_conda_packages vma vulkan-memory-allocator=3.3.0; then
        echo "$root/build/conda/vma/include"
    fi
}
