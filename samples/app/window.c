/* The GLFW window and its swapchain. */
#include "window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <math.h>
#include <stdlib.h>

constexpr uint32_t MAX_IMAGES = 16;

struct sample_window {
    GLFWwindow *handle;
    VkSwapchainKHR swapchain; /* null until a frame needs one */
    int requested_width, requested_height;
    VkExtent2D size;
    uint32_t image_count;
    VkImage images[MAX_IMAGES];
    VkSemaphore rendered[MAX_IMAGES]; /* per image: reusable only once that image is acquired again */
    VkSemaphore acquired[MAX_FRAMES_IN_FLIGHT]; /* per frame in flight */
};

[[noreturn]] static void exit_with_glfw_error(void)
{
    const char *cause = nullptr;
    glfwGetError(&cause);
    die("cannot open a window: %s", cause ? cause : "GLFW gives no reason");
}

static VkSurfaceKHR create_surface(void *user, VkInstance instance)
{
    VkSurfaceKHR surface;
    if (glfwCreateWindowSurface(instance, ((sample_window *)user)->handle, nullptr, &surface) != VK_SUCCESS)
        exit_with_glfw_error();
    return surface;
}

sample_window *window_open(const char *title, VkExtent2D size, gpu_desc *desc)
{
    if (!glfwInit())
        exit_with_glfw_error();
    uint32_t count = 0;
    const char **extensions = glfwGetRequiredInstanceExtensions(&count);
    if (!extensions)
        exit_with_glfw_error();
    sample_window *window = allocate_zeroed(1, sizeof *window);
    glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    window->handle = glfwCreateWindow((int)size.width, (int)size.height, title, nullptr, nullptr);
    if (!window->handle)
        exit_with_glfw_error();

    for (uint32_t i = 0; i < count && i < GPU_MAX_EXTENSIONS; i++)
        desc->instance_extensions[i] = extensions[i];
    desc->extensions[0] = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
    desc->create_surface = create_surface;
    desc->user = window;
    return window;
}

static VkSurfaceFormatKHR choose_format(const gpu_context *gpu)
{
    uint32_t count = 0;
    CHECK(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu->physical_device, gpu->surface, &count, nullptr));
    VkSurfaceFormatKHR *formats = allocate_zeroed(count, sizeof *formats);
    CHECK(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu->physical_device, gpu->surface, &count, formats));
    VkSurfaceFormatKHR chosen = formats[0];
    for (uint32_t i = 0; i < count; i++)
        if (formats[i].format == VK_FORMAT_B8G8R8A8_SRGB || formats[i].format == VK_FORMAT_R8G8B8A8_SRGB)
            chosen = formats[i];
    free(formats);
    return chosen;
}

static VkSemaphore create_semaphore(VkDevice device)
{
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    VkSemaphore semaphore;
    CHECK(vkCreateSemaphore(device, &info, nullptr, &semaphore));
    return semaphore;
}

/* Creates no swapchain while the window is minimized. */
static void create_swapchain(sample_window *window, const gpu_context *gpu)
{
    VkSurfaceCapabilitiesKHR surface;
    CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu->physical_device, gpu->surface, &surface));
    window->size = surface.currentExtent;
    if (window->size.width == UINT32_MAX)
        window->size = (VkExtent2D){(uint32_t)window->requested_width, (uint32_t)window->requested_height};
    if (!window->size.width || !window->size.height)
        return;

    VkSurfaceFormatKHR format = choose_format(gpu);
    VkSwapchainCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                     .surface = gpu->surface,
                                     .minImageCount = surface.minImageCount,
                                     .imageFormat = format.format,
                                     .imageColorSpace = format.colorSpace,
                                     .imageExtent = window->size,
                                     .imageArrayLayers = 1,
                                     .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                     .preTransform = surface.currentTransform,
                                     .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                     .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                                     .clipped = VK_TRUE};
    CHECK(vkCreateSwapchainKHR(gpu->device, &info, nullptr, &window->swapchain));
    CHECK(vkGetSwapchainImagesKHR(gpu->device, window->swapchain, &window->image_count, nullptr));
    if (window->image_count > MAX_IMAGES)
        die("the swapchain has %u images, and the limit is %u", window->image_count, MAX_IMAGES);
    CHECK(vkGetSwapchainImagesKHR(gpu->device, window->swapchain, &window->image_count, window->images));
    for (uint32_t i = 0; i < window->image_count; i++)
        window->rendered[i] = create_semaphore(gpu->device);
    for (uint32_t i = 0; i < MAX_FRAMES_IN_FLIGHT; i++)
        window->acquired[i] = create_semaphore(gpu->device);
}

void window_release(sample_window *window, const gpu_context *gpu)
{
    if (!window->swapchain)
        return;
    monitor_lock(gpu->queue_guard);
    CHECK(vkQueueWaitIdle(gpu->queue));
    monitor_unlock(gpu->queue_guard);
    vkDestroySwapchainKHR(gpu->device, window->swapchain, nullptr);
    window->swapchain = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < window->image_count; i++)
        vkDestroySemaphore(gpu->device, window->rendered[i], nullptr);
    for (uint32_t i = 0; i < MAX_FRAMES_IN_FLIGHT; i++)
        vkDestroySemaphore(gpu->device, window->acquired[i], nullptr);
}

void window_close(sample_window *window)
{
    glfwTerminate();
    free(window);
}

bool window_is_closing(sample_window *window)
{
    glfwPollEvents();
    return glfwWindowShouldClose(window->handle) || glfwGetKey(window->handle, GLFW_KEY_ESCAPE) == GLFW_PRESS;
}

/* Checks `result`. Returns false if the swapchain was out of date and has been destroyed. */
static bool check_swapchain_result(sample_window *window, const gpu_context *gpu, VkResult result)
{
    if (result == VK_ERROR_OUT_OF_DATE_KHR)
        window_release(window, gpu);
    else if (result != VK_SUBOPTIMAL_KHR)
        check_result(result, "the swapchain");
    return window->swapchain != VK_NULL_HANDLE;
}

static bool acquire_image(sample_window *window, const frame_loop *frames, uint32_t *image)
{
    const gpu_context *gpu = frames->gpu;
    int width, height;
    glfwGetFramebufferSize(window->handle, &width, &height);
    if (width != window->requested_width || height != window->requested_height)
        window_release(window, gpu);
    window->requested_width = width;
    window->requested_height = height;
    if (!window->swapchain)
        create_swapchain(window, gpu);
    return window->swapchain &&
           check_swapchain_result(window, gpu,
                                  vkAcquireNextImageKHR(gpu->device, window->swapchain, UINT64_MAX,
                                                        window->acquired[frames->slot], VK_NULL_HANDLE,
                                                        image));
}

/* Fills the window with the center of the target, preserving its aspect ratio. */
static void blit_target(VkCommandBuffer commands, const render_target *target, VkImage to, VkExtent2D size)
{
    VkImage from = target->attachments[0].image.image;
    float width = (float)target->desc.size.width, height = (float)target->desc.size.height;
    float aspect_ratio = (float)size.width / (float)size.height;
    int32_t left = (int32_t)(fmaxf(width - height * aspect_ratio - 1, 0) / 2);
    int32_t top = (int32_t)(fmaxf(height - width / aspect_ratio - 1, 0) / 2);
    VkImageSubresourceLayers color = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1};
    VkImageBlit blit = {.srcSubresource = color,
                        .srcOffsets = {{left, top, 0}, {(int32_t)width - left, (int32_t)height - top, 1}},
                        .dstSubresource = color,
                        .dstOffsets = {{0, 0, 0}, {(int32_t)size.width, (int32_t)size.height, 1}}};
    const VkImageLayout source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    const VkImageLayout destination = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    gpu_record_transition(commands, from, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, source);
    gpu_record_transition(commands, to, VK_IMAGE_LAYOUT_UNDEFINED, destination);
    vkCmdBlitImage(commands, from, source, to, destination, 1, &blit, VK_FILTER_LINEAR);
    gpu_record_transition(commands, from, source, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    gpu_record_transition(commands, to, destination, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
}

void window_submit(sample_window *window, frame_loop *frames, const render_target *target)
{
    const gpu_context *gpu = frames->gpu;
    uint32_t image = 0;
    if (!acquire_image(window, frames, &image)) {
        frames_submit(frames, VK_NULL_HANDLE, VK_NULL_HANDLE);
        return;
    }
    blit_target(frames->batches[frames->slot].commands, target, window->images[image], window->size);
    frames_submit(frames, window->acquired[frames->slot], window->rendered[image]);

    VkPresentInfoKHR present = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                .waitSemaphoreCount = 1,
                                .pWaitSemaphores = &window->rendered[image],
                                .swapchainCount = 1,
                                .pSwapchains = &window->swapchain,
                                .pImageIndices = &image};
    monitor_lock(gpu->queue_guard);
    VkResult result = vkQueuePresentKHR(gpu->queue, &present);
    monitor_unlock(gpu->queue_guard);
    check_swapchain_result(window, gpu, result);
}
