if(NOT TARGET vkpool_sim_json)
    message(STATUS "vkpool: skipping the vkpool command, which requires Jansson")
    return()
endif()

add_executable(vkpool_tool
    arguments.c devices_command.c history.c html_report.c main.c output.c playback.c replay_command.c
    show_command.c snapshot_file.c)
vkpool_strict(vkpool_tool)
set_target_properties(vkpool_tool PROPERTIES OUTPUT_NAME vkpool)
target_link_libraries(vkpool_tool PRIVATE vkpool_replay vkpool_sim_json)
target_sources(vkpool_tool PRIVATE $<IF:$<TARGET_EXISTS:vkpool_volk>,gpus.c,no_gpus.c>)
target_link_libraries(vkpool_tool PRIVATE $<TARGET_NAME_IF_EXISTS:vkpool_volk>)
