set(VKPOOL_VMA_INCLUDE "" CACHE PATH "The directory that contains vma/vk_mem_alloc.h; empty skips the comparison")

if(NOT VKPOOL_BUILD_SAMPLES AND NOT VKPOOL_BUILD_TESTS)
    add_subdirectory(${PROJECT_SOURCE_DIR}/samples/common common)
endif()
if(NOT UNIX OR NOT TARGET vkpool_gpu)
    message(STATUS "vkpool: skipping the benchmarks, which need POSIX and volk")
    return()
endif()

add_executable(vkpool_bench
    alias.c baselines.c bench.c chart.c comparison.c defrag.c driver.c footprint.c instruction_counts.c latency.c
    long_runs.c long_workloads.c main.c operations.c options.c paced_worker.c soak.c speed.c standard_workloads.c
    stub_driver.c threads.c upload.c vkpool_adapters.c vkpool_defrag.c vkpool_operations.c vkpool_streaming.c waste.c
    workload.c)
vkpool_strict(vkpool_bench)
# Tables name the fields that differ, and leave the rest zero.
target_compile_options(vkpool_bench PRIVATE -Wno-missing-field-initializers)
target_compile_definitions(vkpool_bench PRIVATE BENCH_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(vkpool_bench PRIVATE vkpool::vkpool vkpool_gpu vkpool_sim vkpool_trace m)

if(VKPOOL_VMA_INCLUDE)
    if(NOT EXISTS "${VKPOOL_VMA_INCLUDE}/vma/vk_mem_alloc.h")
        message(FATAL_ERROR "VKPOOL_VMA_INCLUDE is ${VKPOOL_VMA_INCLUDE}, which does not contain vma/vk_mem_alloc.h")
    endif()
    enable_language(CXX)
    # A copy, because its directory may contain other Vulkan headers than the build uses.
    configure_file(${VKPOOL_VMA_INCLUDE}/vma/vk_mem_alloc.h vma_include/vma/vk_mem_alloc.h COPYONLY)
    add_library(vkpool_bench_vma OBJECT vma_adapters.cpp vma_implementation.cpp vma_operations.cpp)
    target_compile_features(vkpool_bench_vma PRIVATE cxx_std_17)
    target_compile_options(vkpool_bench_vma PRIVATE -O3)
    target_compile_definitions(vkpool_bench_vma PRIVATE NDEBUG VK_NO_PROTOTYPES PUBLIC BENCH_HAS_VMA)
    target_include_directories(vkpool_bench_vma SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/vma_include)
    target_link_libraries(vkpool_bench_vma PRIVATE vkpool::vkpool)
    target_link_libraries(vkpool_bench PRIVATE vkpool_bench_vma)
endif()

if(NOT VKPOOL_BUILD_TESTS)
    return()
endif()

# Each benchmark checks its own results, and must reach its last line.
function(add_smoke_tests labels)
    foreach(name IN LISTS ARGN)
        add_test(NAME bench_${name} COMMAND vkpool_bench ${name} --quick)
        set_tests_properties(bench_${name} PROPERTIES LABELS "${labels}" TIMEOUT 600
            PASS_REGULAR_EXPRESSION "\n${name}: ([0-9]+\\.[0-9]+|no comparison)\n$")
    endforeach()
endfunction()
add_smoke_tests("" pool ranges first-fit options waste merge soak ring defrag alias latency)
add_smoke_tests(threads threads)
add_smoke_tests(gpu driver end-to-end slices upload operations)

# The limits apply to one instruction set and to the default build only.
find_program(VKPOOL_VALGRIND valgrind)
if(NOT VKPOOL_VALGRIND OR NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64"
        OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR VKPOOL_COVERAGE OR CMAKE_C_FLAGS MATCHES "sanitize")
    message(STATUS "vkpool: skipping the instruction counts, which need valgrind and a Release build on x86-64")
    return()
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS instruction_limits.txt)
file(STRINGS instruction_limits.txt paths REGEX "^[a-z]")
list(TRANSFORM paths REPLACE " .*" "")
foreach(path IN LISTS paths)
    add_test(NAME instruction_counts_${path}
        COMMAND ${CMAKE_COMMAND} -DVALGRIND=${VKPOOL_VALGRIND} -DBENCH=$<TARGET_FILE:vkpool_bench>
                -DPATH_NAME=${path} -P ${CMAKE_CURRENT_SOURCE_DIR}/instruction_counts.cmake)
    set_tests_properties(instruction_counts_${path} PROPERTIES LABELS "instruction-counts;host")
endforeach()
