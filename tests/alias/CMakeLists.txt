vkpool_add_test(planner SOURCES planner_test.c)
