/* A window that presents a sample's frames. In a build without GLFW, opening one is fatal. */
#ifndef APP_WINDOW_H
#define APP_WINDOW_H

#include "common/frames.h"
#include "target.h"

typedef struct sample_window sample_window;

/* Call it before gpu_open: it adds the required extensions and the surface callback to `desc`. */
sample_window *window_open(const char *title, VkExtent2D size, gpu_desc *desc);
/* Call it before gpu_close. */
void window_release(sample_window *window, const gpu_context *gpu);
/* Call it after gpu_close, which must destroy the surface first. */
void window_close(sample_window *window);

/* Processes events, and returns true if the user has closed the window. */
bool window_is_closing(sample_window *window);

/* Replaces frames_submit: records a blit of `target` to the swapchain, submits the frame and presents. */
void window_submit(sample_window *window, frame_loop *frames, const render_target *target);

#endif
