vkpool_add_test(recording SOURCES recording.c rig.c LIBRARIES vkpool_replay)
if(TARGET vkpool_sim_json)
    vkpool_add_test(snapshot SOURCES snapshot.c rig.c LIBRARIES vkpool_replay vkpool_sim_json)
    if(UNIX)
        vkpool_add_test(inspect_threads SOURCES threads.c rig.c LIBRARIES vkpool_replay vkpool_sim_json
            LABELS threads)
    endif()
endif()
