vkpool_add_topic_tests(callback placement fast_path features invalid_usage fault contents_gpu thread_gpu)
if(UNIX)
    vkpool_add_topic_tests(thread driver_wait LIBRARIES test_workers LABELS threads)
    vkpool_add_topic_tests(debug)
    # It includes an internal header, to corrupt the state that vkpool_validate checks.
    target_include_directories(test_alloc_debug PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
