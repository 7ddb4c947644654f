vkpool_add_topic_tests(ranges model)
# It includes an internal header, to corrupt a node and to advance its generation.
target_include_directories(test_range_ranges PRIVATE ${PROJECT_SOURCE_DIR}/src)
