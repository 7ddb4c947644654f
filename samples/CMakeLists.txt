add_subdirectory(common)
if(NOT TARGET vkpool_gpu)
    message(STATUS "vkpool: skipping the samples, which need volk")
    return()
endif()

function(vkpool_add_sample name)
    add_executable(${name} ${ARGN})
    vkpool_strict(${name})
    target_link_libraries(${name} PRIVATE vkpool_gpu)
endfunction()

vkpool_add_sample(minimal minimal/minimal.c)
add_subdirectory(aliasing)

find_path(VKPOOL_STB_INCLUDE stb_image_write.h PATH_SUFFIXES stb)
if(NOT VKPOOL_STB_INCLUDE OR NOT VKPOOL_GLSLANG)
    message(STATUS "vkpool: skipping renderer, stream and inference, which need stb and glslangValidator")
    return()
endif()

file(CONFIGURE OUTPUT stb.c CONTENT [[
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_SIMD
#include <stb_image.h>
#include <stb_image_write.h>
]])
add_library(vkpool_stb STATIC ${CMAKE_CURRENT_BINARY_DIR}/stb.c)
target_include_directories(vkpool_stb SYSTEM PUBLIC ${VKPOOL_STB_INCLUDE})
target_link_libraries(vkpool_stb PUBLIC $<$<BOOL:${UNIX}>:m>)
# Its JPEG writer, which only the tests use, shifts bits out of a signed int.
target_compile_options(vkpool_stb PRIVATE $<$<C_COMPILER_ID:GNU,Clang,AppleClang>:-fno-sanitize=shift-base>)

add_library(vkpool_app STATIC
    app/app.c app/arguments.c app/bitmap.c app/pipeline.c app/system.c app/target.c)
vkpool_strict(vkpool_app)
target_link_libraries(vkpool_app PUBLIC vkpool_gpu vkpool_stb)

find_package(glfw3 3.3 QUIET)
if(glfw3_FOUND)
    target_sources(vkpool_app PRIVATE app/window.c)
    target_link_libraries(vkpool_app PRIVATE glfw)
    set_target_properties(vkpool_app PROPERTIES VKPOOL_HAS_WINDOW TRUE)
else()
    message(STATUS "vkpool: skipping the samples' --window, which needs GLFW")
    target_sources(vkpool_app PRIVATE app/no_window.c)
endif()

vkpool_add_sample(renderer
    renderer/city.c renderer/main.c renderer/mesh.c renderer/models.c renderer/scene_renderer.c)
vkpool_add_shaders(renderer city.frag city.vert depth.vert horizon.frag horizon.vert)
target_link_libraries(renderer PRIVATE vkpool_app)

vkpool_add_sample(stream stream/checker.c stream/loader.c stream/main.c stream/maintenance.c
    stream/patterns.c stream/tiles.c)
vkpool_add_shaders(stream check_slices.comp check_texture.comp tile.frag tile.vert)
target_link_libraries(stream PRIVATE vkpool_app)

vkpool_add_sample(inference inference/main.c)
vkpool_add_shaders(inference dense_layer.comp)
target_link_libraries(inference PRIVATE vkpool_app)
