# A consumer project. It gets vkpool from VKPOOL_DIRECTORY, from VKPOOL_GIT, or else from an installation.
cmake_minimum_required(VERSION 4.4)
project(consumer C)

# Returns the settings through which a subproject could affect this project's compilation.
function(get_settings out)
    get_directory_property(options COMPILE_OPTIONS)
    get_directory_property(definitions COMPILE_DEFINITIONS)
    string(JOIN "|" settings "${options}" "${definitions}" "${CMAKE_BUILD_TYPE}" "${CMAKE_C_FLAGS}"
        "${CMAKE_C_STANDARD}" "${BUILD_SHARED_LIBS}" "${CMAKE_POSITION_INDEPENDENT_CODE}"
        "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
    set(${out} "${settings}" PARENT_SCOPE)
endfunction()

get_settings(before)
if(VKPOOL_DIRECTORY)
    add_subdirectory(${VKPOOL_DIRECTORY} vkpool)
elseif(VKPOOL_GIT)
    include(FetchContent)
    FetchContent_Declare(vkpool GIT_REPOSITORY ${VKPOOL_GIT} GIT_TAG main)
    FetchContent_MakeAvailable(vkpool)
else()
    find_package(vkpool $ENV{VERSION} REQUIRED)
endif()
get_settings(after)
if(NOT before STREQUAL after)
    message(FATAL_ERROR "vkpool changed the consumer's settings from ${before} to ${after}")
endif()

add_executable(with_loader main.c)
target_link_libraries(with_loader PRIVATE vkpool::vkpool vulkan)

add_executable(with_volk main.c $ENV{VOLK}/volk.c)
target_compile_definitions(with_volk PRIVATE WITH_VOLK)
target_include_directories(with_volk PRIVATE $ENV{VOLK})
target_link_libraries(with_volk PRIVATE vkpool::vkpool ${CMAKE_DL_LIBS})

# A plug-in can link the static library only if the library is position independent.
add_library(plugin MODULE main.c)
target_link_libraries(plugin PRIVATE vkpool::vkpool)
