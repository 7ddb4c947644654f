/* The streaming sample: thousands of slices a frame from a ring, and textures that a second thread loads,
 * with three frames in flight and a shader that checks it all. */
#include "maintenance.h"
#include "tiles.h"

#include <string.h>

int main(int argc, char **argv)
{
    sample_arguments arguments = {
        .name = "stream",
        .usage = "[OPTION...]\n"
                 "Streams slices and textures to the GPU, and fails if a shader finds any of them wrong.\n"
                 "  --corrupt-slice, --corrupt-texture\n"
                 "                 change one bit, to see the check fail\n",
        .output = "build/stream.png",
        .width = 960,
        .height = 640,
        .frames = 600};
    const char *const extra_options[] = {"--corrupt-slice", "--corrupt-texture", nullptr};
    parse_arguments(&arguments, argc, argv, extra_options);
    bool corrupts_slice = false, corrupts_texture = false;
    for (uint32_t i = 0; i < arguments.remaining_count; i++) {
        if (strcmp(arguments.remaining[i], extra_options[0]) == 0)
            corrupts_slice = true;
        else if (strcmp(arguments.remaining[i], extra_options[1]) == 0)
            corrupts_texture = true;
        else
            die("unexpected argument '%s'; see --help", arguments.remaining[i]);
    }

    sample_app *app = app_open(&arguments, (VkClearColorValue){{0.008F, 0.011F, 0.028F, 1}});
    maintenance *pool_worker = maintenance_start(app->pool);
    checker *gpu_checker = checker_create(app);
    loader *textures = loader_start(app, gpu_checker, corrupts_texture);
    tiles *scene = tiles_create(app, gpu_checker, corrupts_slice);
    while (app_begin_frame(app)) {
        loader_update(textures);
        tiles_draw(scene, textures, arguments.window ? (float)app->seconds : (float)app->frame / 60);
        checker_end_frame(gpu_checker);
        app_end_frame(app);
        maintenance_request(pool_worker);
    }

    maintenance_stop(pool_worker);
    app_print_memory(app);
    tiles_destroy(scene);
    loader_stop(textures);
    checker_finish(gpu_checker);
    app_save_image(app);
    app_close(app);
    return 0;
}
