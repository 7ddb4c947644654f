/* Render targets: attachments from the pool, with their render pass and framebuffer. */
#ifndef APP_TARGET_H
#define APP_TARGET_H

#include "common/gpu.h"

typedef struct image_with_view {
    vkpool_image image;
    VkImageView view;
} image_with_view;

VkImageView create_view(VkDevice device, VkImage image, VkFormat format);

typedef struct target_desc {
    const char *name;
    VkExtent2D size;
    VkFormat color_format; /* VK_FORMAT_UNDEFINED for a depth-only target */
    bool antialiased;
    VkClearColorValue background;
} target_desc;

typedef struct render_target {
    target_desc desc;
    VkSampleCountFlagBits samples;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    /* The first is the result, which a pass leaves in SHADER_READ_ONLY_OPTIMAL. The others are transient. */
    image_with_view attachments[3];
    uint32_t attachment_count;
} render_target;

render_target target_create(const gpu_context *gpu, vkpool *pool, const target_desc *desc);
void target_destroy(const gpu_context *gpu, vkpool *pool, const render_target *target);

/* Begins the render pass on the top left area, with each side divided by `size_divisor`. */
void target_begin(const render_target *target, VkCommandBuffer commands, uint32_t size_divisor);

#endif
