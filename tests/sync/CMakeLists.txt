vkpool_add_topic_tests(timeline deferred)
if(TARGET test_workers)
    vkpool_add_topic_tests(thread LIBRARIES test_workers LABELS threads)
endif()
