add_library(defrag_test_workload STATIC workload.c)
vkpool_strict_test(defrag_test_workload)
target_link_libraries(defrag_test_workload PUBLIC test_fixture)

vkpool_add_topic_tests(ranges image_move)
vkpool_add_topic_tests(bind_move compaction full_heap interleaving ordering large_pool safety
                       LIBRARIES defrag_test_workload)
if(UNIX)
    vkpool_add_topic_tests(planning_race LIBRARIES defrag_test_workload test_workers LABELS threads)
    # It includes an internal header, to observe the state of the lock.
    target_include_directories(test_defrag_planning_race PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
if(TARGET vkpool_gpu)
    vkpool_add_topic_tests(thread LIBRARIES defrag_test_workload vkpool_gpu LABELS threads)
    if(VKPOOL_GLSLANG)
        vkpool_add_topic_tests(move_gpu)
        vkpool_add_shaders(test_defrag_move_gpu defrag_test.comp)
    endif()
endif()
