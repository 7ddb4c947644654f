# vkpool_add_topic_tests(TOPIC... [LIBRARIES targets...] [LABELS labels...]): adds TOPIC_test.c of the current
# directory as the test DIRECTORY_TOPIC, linked to the fixture. A topic that ends in "gpu" is linked to the fixture
# for real drivers and labelled "gpu"; without volk it is omitted, and its target does not exist.
function(vkpool_add_topic_tests)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "LIBRARIES;LABELS")
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME directory)
    foreach(topic IN LISTS arg_UNPARSED_ARGUMENTS)
        if(NOT topic MATCHES "gpu$")
            vkpool_add_test(${directory}_${topic} SOURCES ${topic}_test.c
                LIBRARIES test_fixture ${arg_LIBRARIES} LABELS ${arg_LABELS})
        elseif(TARGET test_fixture_gpu)
            vkpool_add_test(${directory}_${topic} SOURCES ${topic}_test.c
                LIBRARIES test_fixture_gpu ${arg_LIBRARIES} LABELS gpu ${arg_LABELS})
        endif()
    endforeach()
endfunction()

add_library(test_fixture STATIC
    failing_host.c fixture.c fixture_frames.c fixture_queue.c log_capture.c pattern.c resource_helpers.c rng.c test_allocation.c
    worker_checks.c)
target_include_directories(test_fixture PUBLIC ${PROJECT_SOURCE_DIR}/tests)
vkpool_strict_test(test_fixture)
target_link_libraries(test_fixture PUBLIC vkpool::vkpool vkpool_sim cmocka)

if(UNIX)
    add_library(test_workers STATIC workers.c)
    vkpool_strict_test(test_workers)
    target_link_libraries(test_workers PUBLIC test_fixture Threads::Threads)
endif()

if(NOT VKPOOL_BUILD_SAMPLES)
    add_subdirectory(${PROJECT_SOURCE_DIR}/samples/common common)
endif()
if(NOT TARGET vkpool_gpu)
    message(STATUS "vkpool: omitting the tests on a real Vulkan driver, which require volk")
    return()
endif()

add_library(test_fixture_gpu STATIC fixture_gpu.c test_resource.c)
vkpool_strict_test(test_fixture_gpu)
target_link_libraries(test_fixture_gpu PUBLIC test_fixture vkpool_gpu)

vkpool_add_topic_tests(fixture_gpu)
