/* Creates attachments, render passes and framebuffers. */
#include "target.h"

static bool is_depth(VkFormat format)
{
    return format == VK_FORMAT_D16_UNORM || format == VK_FORMAT_D32_SFLOAT;
}

VkImageView create_view(VkDevice device, VkImage image, VkFormat format)
{
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = format,
                                  .subresourceRange = {.aspectMask = is_depth(format)
                                                                         ? VK_IMAGE_ASPECT_DEPTH_BIT
                                                                         : VK_IMAGE_ASPECT_COLOR_BIT,
                                                       .levelCount = VK_REMAINING_MIP_LEVELS,
                                                       .layerCount = 1}};
    VkImageView view;
    CHECK(vkCreateImageView(device, &info, nullptr, &view));
    return view;
}

static VkImageLayout get_attachment_layout(VkFormat format)
{
    return is_depth(format) ? VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL
                            : VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
}

static VkAttachmentReference add_attachment(const gpu_context *gpu, vkpool *pool, render_target *target,
                                            VkFormat format, VkAttachmentDescription *descriptions)
{
    uint32_t index = target->attachment_count++;
    bool is_stored = index == 0;
    VkImageUsageFlags usage =
        is_depth(format) ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    usage |= is_stored ? VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT
                       : VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
    /* On a tiled GPU, a transient attachment may never be backed by memory. */
    vkpool_image_desc desc = {.info = {.format = format,
                                       .extent = {target->desc.size.width, target->desc.size.height, 1},
                                       .samples = is_stored ? VK_SAMPLE_COUNT_1_BIT : target->samples,
                                       .usage = usage},
                              .access = is_stored ? VKPOOL_ACCESS_GPU : VKPOOL_ACCESS_TRANSIENT,
                              .name = target->desc.name};
    image_with_view *attachment = &target->attachments[index];
    CHECK(vkpool_create_image(pool, &desc, &attachment->image));
    attachment->view = create_view(gpu->device, attachment->image.image, format);

    descriptions[index] = (VkAttachmentDescription){
        .format = format,
        .samples = desc.info.samples,
        .loadOp = is_stored && target->desc.antialiased ? VK_ATTACHMENT_LOAD_OP_DONT_CARE
                                                        : VK_ATTACHMENT_LOAD_OP_CLEAR,
        .storeOp = is_stored ? VK_ATTACHMENT_STORE_OP_STORE : VK_ATTACHMENT_STORE_OP_DONT_CARE,
        .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
        .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
        .finalLayout = is_stored ? VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL : get_attachment_layout(format)};
    return (VkAttachmentReference){index, get_attachment_layout(format)};
}

/* Returns a conservative dependency between the subpass and all external commands, in one direction. */
static VkSubpassDependency make_full_dependency(uint32_t from, uint32_t to)
{
    const VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT |
        VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    return (VkSubpassDependency){
        .srcSubpass = from,
        .dstSubpass = to,
        .srcStageMask = from == VK_SUBPASS_EXTERNAL ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : stages,
        .dstStageMask = to == VK_SUBPASS_EXTERNAL ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : stages,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
}

render_target target_create(const gpu_context *gpu, vkpool *pool, const target_desc *desc)
{
    render_target target = {.desc = *desc,
                            .samples = desc->antialiased ? VK_SAMPLE_COUNT_4_BIT : VK_SAMPLE_COUNT_1_BIT};
    VkAttachmentDescription descriptions[COUNT_OF(target.attachments)];
    VkAttachmentReference result, depth, multisampled;
    VkSubpassDescription subpass = {.pDepthStencilAttachment = &depth};
    if (desc->color_format) {
        result = add_attachment(gpu, pool, &target, desc->color_format, descriptions);
        subpass.colorAttachmentCount = 1;
        subpass.pColorAttachments = &result;
    }
    depth = add_attachment(gpu, pool, &target,
                           desc->color_format ? VK_FORMAT_D32_SFLOAT : VK_FORMAT_D16_UNORM, descriptions);
    if (desc->antialiased) {
        multisampled = add_attachment(gpu, pool, &target, desc->color_format, descriptions);
        subpass.pColorAttachments = &multisampled;
        subpass.pResolveAttachments = &result;
    }

    VkSubpassDependency dependencies[] = {make_full_dependency(VK_SUBPASS_EXTERNAL, 0),
                                          make_full_dependency(0, VK_SUBPASS_EXTERNAL)};
    VkRenderPassCreateInfo pass = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .attachmentCount = target.attachment_count,
                                   .pAttachments = descriptions,
                                   .subpassCount = 1,
                                   .pSubpasses = &subpass,
                                   .dependencyCount = COUNT_OF(dependencies),
                                   .pDependencies = dependencies};
    CHECK(vkCreateRenderPass(gpu->device, &pass, nullptr, &target.pass));

    VkImageView views[] = {target.attachments[0].view, target.attachments[1].view,
                           target.attachments[2].view};
    VkFramebufferCreateInfo framebuffer = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = target.pass,
                                           .attachmentCount = target.attachment_count,
                                           .pAttachments = views,
                                           .width = desc->size.width,
                                           .height = desc->size.height,
                                           .layers = 1};
    CHECK(vkCreateFramebuffer(gpu->device, &framebuffer, nullptr, &target.framebuffer));
    return target;
}

void target_destroy(const gpu_context *gpu, vkpool *pool, const render_target *target)
{
    vkDestroyFramebuffer(gpu->device, target->framebuffer, nullptr);
    vkDestroyRenderPass(gpu->device, target->pass, nullptr);
    for (uint32_t i = 0; i < target->attachment_count; i++) {
        vkDestroyImageView(gpu->device, target->attachments[i].view, nullptr);
        CHECK(vkpool_destroy_image(pool, &target->attachments[i].image));
    }
}

void target_begin(const render_target *target, VkCommandBuffer commands, uint32_t size_divisor)
{
    VkClearValue color = {.color = target->desc.background}, depth = {.depthStencil = {.depth = 1}};
    VkClearValue clears[] = {target->desc.color_format ? color : depth, depth, color};
    VkRect2D area = {
        .extent = {target->desc.size.width / size_divisor, target->desc.size.height / size_divisor}};
    VkRenderPassBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   .renderPass = target->pass,
                                   .framebuffer = target->framebuffer,
                                   .renderArea = area,
                                   .clearValueCount = target->attachment_count,
                                   .pClearValues = clears};
    vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    VkViewport viewport = {
        .width = (float)area.extent.width, .height = (float)area.extent.height, .maxDepth = 1};
    vkCmdSetViewport(commands, 0, 1, &viewport);
    vkCmdSetScissor(commands, 0, 1, &area);
}
