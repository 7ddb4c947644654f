vkpool_add_topic_tests(ring timeline pressure buffer_transfer image_transfer image_layout image_clear barrier fault transfer_gpu)
if(TARGET vkpool_gpu)
    vkpool_add_topic_tests(thread LIBRARIES vkpool_gpu LABELS threads)
endif()
