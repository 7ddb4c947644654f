# Counts the library's instructions for one allocation and its free with callgrind, and fails above the limit
# in instruction_limits.txt. It leaves the profile in the working directory as callgrind.PATH_NAME.
#
#   cmake -DBENCH=build/bench/bin/vkpool_bench -DPATH_NAME=buffer [-DANNOTATE=ON] -P bench/instruction_counts.cmake
#
# ANNOTATE also prints callgrind_annotate's report. VALGRIND overrides the path of valgrind.
if(NOT VALGRIND)
    set(VALGRIND valgrind)
endif()
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/instruction_limits.txt functions REGEX "^${PATH_NAME} ")
if(NOT functions)
    message(FATAL_ERROR "PATH_NAME (${PATH_NAME}) is not a path in instruction_limits.txt")
endif()
separate_arguments(functions)
list(POP_FRONT functions path limit)

# Collection turns on inside the listed functions, and off again inside the stub driver's.
list(APPEND functions "stub_*")
list(TRANSFORM functions PREPEND --toggle-collect= OUTPUT_VARIABLE toggles)
set(profile ${CMAKE_CURRENT_BINARY_DIR}/callgrind.${path})
execute_process(
    COMMAND ${VALGRIND} --tool=callgrind --collect-atstart=no ${toggles} --zero-before=run_counted_events
            --dump-after=run_counted_events --callgrind-out-file=${profile} ${BENCH} count ${path}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT status EQUAL 0 OR NOT EXISTS ${profile}.1 OR NOT output MATCHES "count: ([0-9]+)")
    message(FATAL_ERROR "callgrind failed with status ${status}:\n${output}")
endif()
set(allocation_count ${CMAKE_MATCH_1})

# The first dump covers run_counted_events. The final dump, which it replaces, covers the clean-up.
# Its callers have a call count of 0 there, and callgrind_annotate would report their inclusive cost as their own.
file(READ ${profile}.1 dump)
file(REMOVE ${profile}.1)
string(REPLACE "\ncalls=0 " "\ncalls=1 " dump "${dump}")
file(WRITE ${profile} "${dump}")
file(STRINGS ${profile} totals REGEX "^totals:")
if(NOT totals MATCHES "totals: ([1-9][0-9]*)")
    message(FATAL_ERROR "callgrind counted no instruction in ${functions}:\n${output}")
endif()
math(EXPR count "(${CMAKE_MATCH_1} + ${allocation_count} / 2) / ${allocation_count}")

if(ANNOTATE)
    execute_process(COMMAND callgrind_annotate ${profile} COMMAND_ERROR_IS_FATAL ANY)
endif()
set(report "${path}: ${count} instructions per allocation and free, over ${allocation_count}; the limit is ${limit}")
if(count GREATER limit)
    message(FATAL_ERROR "${report}. For the profile, run: callgrind_annotate ${profile}")
endif()
message(STATUS "${report}")
