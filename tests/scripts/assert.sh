# shellcheck shell=bash disable=SC2034
# Shared by the tests in this directory: changes to a temporary directory, and defines assert_result.

scripts_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../scripts" && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory" || exit

# assert_result EXPECTED_STATUS EXPECTED_TEXT COMMAND...: checks the exit status, and that the output contains
# EXPECTED_TEXT.
assert_result() {
    local output status=0
    output=$("${@:3}" 2>&1) || status=$?
    if [[ $status != "$1" || $output != *"$2"* ]]; then
        echo "line ${BASH_LINENO[-2]}: expected status $1 and \"$2\", but got status $status and:"
        echo "$output"
        exit 1
    fi
}
