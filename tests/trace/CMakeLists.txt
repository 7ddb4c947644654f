vkpool_add_test(trace_reader SOURCES reader_test.c LIBRARIES vkpool_trace)
target_compile_definitions(test_trace_reader PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")

# libFuzzer comes with clang, and cannot be combined with every sanitizer that the build may have on.
set(fuzz_flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND UNIX AND NOT CMAKE_CROSSCOMPILING)
    include(CheckCSourceCompiles)
    set(CMAKE_REQUIRED_LINK_OPTIONS ${fuzz_flags})
    check_c_source_compiles("int LLVMFuzzerTestOneInput(void) { return 0; }" VKPOOL_HAS_LIBFUZZER)
endif()
if(VKPOOL_HAS_LIBFUZZER)
    get_target_property(reader_directory vkpool_trace SOURCE_DIR)
    add_executable(fuzz_trace_reader
        reader_fuzz.c ${reader_directory}/ids.c ${reader_directory}/reader.c ${reader_directory}/syntax.c)
    vkpool_strict_test(fuzz_trace_reader)
    target_include_directories(fuzz_trace_reader PRIVATE ${reader_directory})
    target_compile_options(fuzz_trace_reader PRIVATE ${fuzz_flags})
    target_link_options(fuzz_trace_reader PRIVATE ${fuzz_flags})
    set(samples ${CMAKE_CURRENT_SOURCE_DIR}/samples)
    add_test(NAME trace_reader_fuzz
        COMMAND fuzz_trace_reader -seed=1 -runs=20000 -verbosity=0
                -seed_inputs=${samples}/version-1.trace,${samples}/version-2.trace)
    set_tests_properties(trace_reader_fuzz PROPERTIES LABELS fuzz)
endif()
