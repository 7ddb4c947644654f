# shellcheck shell=bash
# Functions shared by ./run and the other scripts: logging, and building and testing a CMake preset.
# Only tests write to standard output here, so that a program's own output can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
job_count=${VKPOOL_JOBS:-$(getconf _NPROCESSORS_ONLN)}

log_info() {
    echo "run: $*" >&2
}

exit_with_error() {
    log_info "$@"
    exit 1
}

# run_quietly COMMAND...: prints the command's output only if it fails.
run_quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    echo "$output" >&2
    return 1
}

# run_with_build_lock COMMAND...: serializes builds, because both ends of a pipe may be ./run.
run_with_build_lock() {
    mkdir -p "$root/build"
    if command -v flock >/dev/null; then flock "$root/build/lock" "$@"; else "$@"; fi
}

# configure_preset PRESET [CMAKE OPTION...]
configure_preset() {
    run_quietly run_with_build_lock cmake -S "$root" --preset "$@"
}

# build_targets PRESET TARGET...: continues after a compile error, so that one run reports them all.
build_targets() {
    [ ! -t 2 ] || printf 'building...\r' >&2
    run_quietly run_with_build_lock cmake --build "$root/build/$1" --parallel "$job_count" --target "${@:2}" \
        -- -k 0 --quiet
    [ ! -t 2 ] || printf '           \r' >&2
}

# run_tests PRESET [CTEST OPTION...]
run_tests() {
    (cd "$root" && ctest --parallel "$job_count" --preset "$@")
}

# build_and_test PRESET [CTEST OPTION...]
build_and_test() {
    configure_preset "$1"
    build_targets "$1" all
    run_tests "$@"
}

# shellcheck source=scripts/toolchain.sh
. "$root/scripts/toolchain.sh"
# shellcheck source=scripts/packages.sh
. "$root/scripts/packages.sh"
