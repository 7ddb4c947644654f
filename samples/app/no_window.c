/* window.h for a build without GLFW. window_open exits, so the other functions are never reached. */
#include "window.h"

[[noreturn]] static void exit_without_glfw(void)
{
    die("--window needs GLFW, which this build did not find (on Debian and Ubuntu: libglfw3-dev)");
}

sample_window *window_open(const char *, VkExtent2D, gpu_desc *)
{
    exit_without_glfw();
}

void window_release(sample_window *, const gpu_context *)
{
    exit_without_glfw();
}

void window_close(sample_window *)
{
    exit_without_glfw();
}

bool window_is_closing(sample_window *)
{
    exit_without_glfw();
}

void window_submit(sample_window *, frame_loop *, const render_target *)
{
    exit_without_glfw();
}
