if(UNIX)
    vkpool_add_topic_tests(lock LIBRARIES test_workers LABELS threads)
endif()
