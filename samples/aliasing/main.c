/* Runs a chain of post-processing passes twice: with separate memory for each target, and with aliased
 * targets. Checks that the pixels are equal, and prints the memory saved. */
#include "common/commands.h"

#include <stdio.h>
#include <string.h>
#include <vkpool/alias.h>

#include "aliasing.comp.h"

constexpr uint32_t WIDTH = 640;
constexpr uint32_t HEIGHT = 360;
constexpr uint32_t FRAME_COUNT = 2;
constexpr uint32_t BINDING_COUNT = 3;

/* As in shaders/aliasing.comp. */
enum {
    SCENE,
    BRIGHT,
    BLUR_X,
    BLUR_Y,
    ADD,
    TONE_MAP,
    SHARPEN,
    VIGNETTE
};

/* Pass N writes target N, and reads the targets of earlier passes. */
static const struct {
    int32_t effect;
    uint32_t size_divisor, inputs[2];
} passes[] = {
    {SCENE, 1, {0, 0}},    {BRIGHT, 2, {0, 0}},  {BLUR_X, 2, {1, 1}},   {BLUR_Y, 2, {2, 2}},
    {BLUR_X, 4, {3, 3}},   {BLUR_Y, 4, {4, 4}},  {ADD, 2, {3, 5}},      {ADD, 1, {0, 6}},
    {TONE_MAP, 1, {7, 7}}, {SHARPEN, 1, {8, 8}}, {VIGNETTE, 1, {9, 9}},
};
constexpr uint32_t PASS_COUNT = COUNT_OF(passes);

typedef struct effect_pipeline {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} effect_pipeline;

typedef struct target_chain {
    VkImageCreateInfo infos[PASS_COUNT];
    VkImage images[PASS_COUNT];
    VkImageView views[PASS_COUNT];
    VkDescriptorSet sets[PASS_COUNT];
    VkDescriptorPool descriptors;
    vkpool_allocation allocations[PASS_COUNT]; /* when not aliased */
    vkpool_aliases aliases;                    /* when aliased */
} target_chain;

static const VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

/* ---- Memory ---- */

static VkDeviceSize bind_separately(vkpool *pool, target_chain *targets)
{
    VkDeviceSize bytes = 0;
    for (uint32_t i = 0; i < PASS_COUNT; i++) {
        vkpool_alloc_desc desc = {.image = targets->images[i], .image_info = &targets->infos[i]};
        CHECK(vkpool_alloc(pool, &desc, &targets->allocations[i]));
        bytes += targets->allocations[i].size;
    }
    return bytes;
}

/* A target lives from the pass that writes it to the last that reads it. */
static VkDeviceSize bind_aliased(vkpool *pool, target_chain *targets)
{
    vkpool_alias_resource resources[PASS_COUNT];
    for (uint32_t i = 0; i < PASS_COUNT; i++) {
        resources[i] = (vkpool_alias_resource){
            .image = targets->images[i], .image_info = &targets->infos[i], .first = i, .last = i};
        resources[passes[i].inputs[0]].last = i;
        resources[passes[i].inputs[1]].last = i;
    }
    vkpool_alias_desc desc = {.resources = resources, .count = PASS_COUNT, .name = "post-processing"};
    CHECK(vkpool_alloc_aliases(pool, &desc, &targets->aliases));
    return targets->aliases.bytes;
}

/* ---- Plain Vulkan ---- */

static effect_pipeline create_effect_pipeline(VkDevice device)
{
    effect_pipeline created;
    VkDescriptorSetLayoutBinding bindings[BINDING_COUNT];
    for (uint32_t i = 0; i < BINDING_COUNT; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    VkDescriptorSetLayoutCreateInfo set_info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                .bindingCount = BINDING_COUNT,
                                                .pBindings = bindings};
    CHECK(vkCreateDescriptorSetLayout(device, &set_info, nullptr, &created.set_layout));
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof(int32_t)};
    VkPipelineLayoutCreateInfo layout_info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              .setLayoutCount = 1,
                                              .pSetLayouts = &created.set_layout,
                                              .pushConstantRangeCount = 1,
                                              .pPushConstantRanges = &constants};
    CHECK(vkCreatePipelineLayout(device, &layout_info, nullptr, &created.layout));

    VkShaderModuleCreateInfo shader_info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                            .codeSize = sizeof aliasing_comp,
                                            .pCode = aliasing_comp};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = created.layout};
    CHECK(vkCreateShaderModule(device, &shader_info, nullptr, &info.stage.module));
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &created.pipeline));
    vkDestroyShaderModule(device, info.stage.module, nullptr);
    return created;
}

static void create_images(VkDevice device, target_chain *targets)
{
    for (uint32_t i = 0; i < PASS_COUNT; i++) {
        targets->infos[i] = (VkImageCreateInfo){
            .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            .imageType = VK_IMAGE_TYPE_2D,
            .format = VK_FORMAT_R8G8B8A8_UNORM,
            .extent = {WIDTH / passes[i].size_divisor, HEIGHT / passes[i].size_divisor, 1},
            .mipLevels = 1,
            .arrayLayers = 1,
            .samples = VK_SAMPLE_COUNT_1_BIT,
            .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
        CHECK(vkCreateImage(device, &targets->infos[i], nullptr, &targets->images[i]));
    }
}

static void create_descriptors(VkDevice device, const effect_pipeline *shaders, target_chain *targets)
{
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, BINDING_COUNT * PASS_COUNT};
    VkDescriptorPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                            .maxSets = PASS_COUNT,
                                            .poolSizeCount = 1,
                                            .pPoolSizes = &size};
    CHECK(vkCreateDescriptorPool(device, &pool_info, nullptr, &targets->descriptors));
    for (uint32_t i = 0; i < PASS_COUNT; i++) {
        VkImageViewCreateInfo view_info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                           .image = targets->images[i],
                                           .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                           .format = targets->infos[i].format,
                                           .subresourceRange = whole_image};
        CHECK(vkCreateImageView(device, &view_info, nullptr, &targets->views[i]));
        VkDescriptorSetAllocateInfo set_info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                                .descriptorPool = targets->descriptors,
                                                .descriptorSetCount = 1,
                                                .pSetLayouts = &shaders->set_layout};
        CHECK(vkAllocateDescriptorSets(device, &set_info, &targets->sets[i]));
        for (uint32_t binding = 0; binding < BINDING_COUNT; binding++) {
            VkDescriptorImageInfo image = {.imageView =
                                               targets->views[binding ? passes[i].inputs[binding - 1] : i],
                                           .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
            VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                          .dstSet = targets->sets[i],
                                          .dstBinding = binding,
                                          .descriptorCount = 1,
                                          .descriptorType = size.type,
                                          .pImageInfo = &image};
            vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
        }
    }
}

/* Each pass reads the previous one's target, so it waits for all earlier passes, which also orders the
 * reuse of aliased memory. A render graph that overlaps passes must add a dependency for each of
 * vkpool_aliases::takeovers. */
static void record_frame(VkCommandBuffer commands, const effect_pipeline *shaders,
                         const target_chain *targets, int32_t frame)
{
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shaders->pipeline);
    for (uint32_t i = 0; i < PASS_COUNT; i++) {
        gpu_record_transition(commands, targets->images[i], VK_IMAGE_LAYOUT_UNDEFINED,
                              VK_IMAGE_LAYOUT_GENERAL);
        int32_t constants[] = {passes[i].effect, frame};
        vkCmdPushConstants(commands, shaders->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constants,
                           constants);
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shaders->layout, 0, 1,
                                &targets->sets[i], 0, nullptr);
        VkExtent3D extent = targets->infos[i].extent;
        vkCmdDispatch(commands, (extent.width + 7) / 8, (extent.height + 7) / 8, 1);
        gpu_record_barrier(commands);
    }
}

static void print_takeovers(const vkpool_aliases *aliases)
{
    for (uint32_t i = 0; i < aliases->takeover_count; i++) {
        const vkpool_takeover *takeover = &aliases->takeovers[i];
        if (!takeover->wraps)
            printf("target %u takes over memory from target %u\n", takeover->to, takeover->from);
    }
}

/* Copies the last target to `output`, and returns the bytes of memory that the targets used. */
static VkDeviceSize render(const gpu_context *gpu, vkpool *pool, const effect_pipeline *shaders, bool aliased,
                           VkBuffer output)
{
    target_chain targets = {};
    create_images(gpu->device, &targets);
    VkDeviceSize bytes = aliased ? bind_aliased(pool, &targets) : bind_separately(pool, &targets);
    create_descriptors(gpu->device, shaders, &targets);
    print_takeovers(&targets.aliases);

    gpu_batch batch = gpu_begin(gpu);
    for (int32_t frame = 0; frame < (int32_t)FRAME_COUNT; frame++)
        record_frame(batch.commands, shaders, &targets, frame);
    VkBufferImageCopy copy = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {WIDTH, HEIGHT, 1}};
    VkImage last = targets.images[PASS_COUNT - 1];
    gpu_record_transition(batch.commands, last, VK_IMAGE_LAYOUT_GENERAL,
                          VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    vkCmdCopyImageToBuffer(batch.commands, last, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, output, 1, &copy);
    gpu_finish(gpu, &batch);

    vkDestroyDescriptorPool(gpu->device, targets.descriptors, nullptr);
    for (uint32_t i = 0; i < PASS_COUNT; i++) {
        vkDestroyImageView(gpu->device, targets.views[i], nullptr);
        vkDestroyImage(gpu->device, targets.images[i], nullptr);
        CHECK(vkpool_free(pool, &targets.allocations[i]));
    }
    CHECK(vkpool_free_aliases(pool, &targets.aliases));
    return bytes;
}

int main(int argc, char **argv)
{
    bool validate = argc == 2 && !strcmp(argv[1], "--validate");
    if (argc > 1 && !validate)
        die("usage: aliasing [--validate]");
    gpu_context gpu;
    const char *missing =
        gpu_open(&gpu, &(gpu_desc){.on_validation = validate ? exit_on_validation_error : nullptr});
    if (missing)
        die("the Vulkan device does not support %s", missing);
    vkpool_desc desc = {};
    gpu_fill_pool_desc(&gpu, &desc);
    vkpool *pool;
    CHECK(vkpool_create(&desc, &pool));
    effect_pipeline shaders = create_effect_pipeline(gpu.device);

    vkpool_buffer_desc output_desc = {
        .info = {.size = WIDTH * HEIGHT * 4, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT},
        .access = VKPOOL_ACCESS_READBACK};
    vkpool_buffer outputs[2];
    double mebibytes[2];
    for (int aliased = 0; aliased < 2; aliased++) {
        CHECK(vkpool_create_buffer(pool, &output_desc, &outputs[aliased]));
        mebibytes[aliased] =
            (double)render(&gpu, pool, &shaders, aliased, outputs[aliased].buffer) / (1 << 20);
    }
    if (memcmp(outputs[0].allocation.mapped, outputs[1].allocation.mapped, WIDTH * HEIGHT * 4) != 0)
        die("aliasing changed the pixels");
    printf("%u targets take %.2f MiB apart and %.2f MiB aliased: %.0f%% saved, with the same pixels\n",
           PASS_COUNT, mebibytes[0], mebibytes[1], 100 * (1 - mebibytes[1] / mebibytes[0]));

    CHECK(vkpool_destroy_buffer(pool, &outputs[0]));
    CHECK(vkpool_destroy_buffer(pool, &outputs[1]));
    vkDestroyPipeline(gpu.device, shaders.pipeline, nullptr);
    vkDestroyPipelineLayout(gpu.device, shaders.layout, nullptr);
    vkDestroyDescriptorSetLayout(gpu.device, shaders.set_layout, nullptr);
    vkpool_destroy(pool);
    gpu_close(&gpu);
    return 0;
}
