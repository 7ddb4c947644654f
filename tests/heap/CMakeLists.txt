vkpool_add_topic_tests(fallback maintenance pressure repetition retention)
if(UNIX)
    vkpool_add_topic_tests(thread LIBRARIES test_workers LABELS threads)
endif()
