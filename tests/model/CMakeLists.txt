add_library(model_test_operations STATIC
    alias_sets.c arenas.c checks.c contents.c create.c inspect.c moves.c release.c rings.c run.c streams.c
    transfers.c)
vkpool_strict_test(model_test_operations)
target_link_libraries(model_test_operations PUBLIC test_fixture)

vkpool_add_topic_tests(serial LIBRARIES model_test_operations)
if(UNIX)
    vkpool_add_topic_tests(thread LIBRARIES model_test_operations test_workers LABELS threads)
endif()
