/* The renderer sample: a city whose every buffer and image comes from vkpool. */
#include "scene_renderer.h"

constexpr uint32_t CHANGES_PER_STEP = 24; /* without a window, where one frame is one second */
constexpr uint32_t CHANGES_PER_SECOND = 5;

int main(int argc, char **argv)
{
    sample_arguments arguments = {.name = "renderer",
                                  .usage =
                                      "[OPTION...] [TEXTURE...]\n"
                                      "Draws a city whose buildings are continuously loaded and unloaded.\n"
                                      "  TEXTURE        PNG or JPEG files for the walls\n",
                                  .output = "build/renderer.png",
                                  .width = 1600,
                                  .height = 720,
                                  .frames = 12};
    parse_arguments(&arguments, argc, argv, (const char *[]){nullptr});
    bitmap *images = allocate_zeroed(arguments.remaining_count, sizeof *images);
    for (uint32_t i = 0; i < arguments.remaining_count; i++)
        images[i] = bitmap_load(arguments.remaining[i]);

    sample_app *app = app_open(&arguments, (VkClearColorValue){{0}});
    city *scene = city_create(app, images, arguments.remaining_count);
    scene_renderer *renderer = scene_renderer_create(app);
    uint32_t changes_made = 0;
    while (app_begin_frame(app)) {
        if (arguments.window) {
            float seconds = (float)app->seconds;
            uint32_t changes_due = (uint32_t)(app->seconds * CHANGES_PER_SECOND);
            city_update(scene, changes_due > changes_made, seconds);
            changes_made = changes_due;
            scene_renderer_draw(renderer, scene, seconds, seconds * 0.04F);
        } else {
            /* The same arguments always give the same image, with every growth animation complete. */
            city_update(scene, CHANGES_PER_STEP, (float)app->frame - 1);
            scene_renderer_draw(renderer, scene, (float)app->frame, 0);
        }
        app_end_frame(app);
    }

    city_print_summary(scene);
    app_print_memory(app);
    app_save_image(app);
    scene_renderer_destroy(renderer);
    city_destroy(scene);
    app_close(app);
    return 0;
}
