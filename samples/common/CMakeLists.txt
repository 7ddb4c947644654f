# What the samples and the tests on real Vulkan share. Without volk it defines no target.

find_program(VKPOOL_GLSLANG NAMES glslangValidator glslang HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)

# vkpool_add_shaders(TARGET files...): compiles GLSL files from shaders/. Including "sky.frag.h" then gives
# `const uint32_t sky_frag[]`, which is SPIR-V for Vulkan 1.0. Needs VKPOOL_GLSLANG.
function(vkpool_add_shaders target)
    set(output_directory ${CMAKE_CURRENT_BINARY_DIR}/${target}_shaders)
    file(MAKE_DIRECTORY ${output_directory})
    foreach(shader IN LISTS ARGN)
        string(MAKE_C_IDENTIFIER ${shader} array)
        set(source ${PROJECT_SOURCE_DIR}/shaders/${shader})
        set(header ${output_directory}/${shader}.h)
        add_custom_command(OUTPUT ${header}
            COMMAND ${VKPOOL_GLSLANG} -V --quiet --vn ${array} --depfile ${header}.d -o ${header} ${source}
            DEPENDS ${source}
            DEPFILE ${header}.d
            COMMENT "Compiling shader ${shader}"
            VERBATIM)
        target_sources(${target} PRIVATE ${header})
    endforeach()
    target_include_directories(${target} SYSTEM PRIVATE ${output_directory})
endfunction()

if(NOT TARGET vkpool_volk)
    return()
endif()

add_library(vkpool_gpu STATIC commands.c fail.c frames.c gpu.c thread.c)
vkpool_strict(vkpool_gpu)
target_include_directories(vkpool_gpu PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(vkpool_gpu PUBLIC vkpool::vkpool vkpool_volk Threads::Threads)
