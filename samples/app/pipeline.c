/* Creates pipelines and their layouts. */
#include "pipeline.h"

pipeline_layout layout_create(VkDevice device, VkPipelineBindPoint bind_point,
                              const VkDescriptorType types[SET_COUNT])
{
    pipeline_layout layout = {.bind_point = bind_point};
    for (uint32_t i = 0; i < SET_COUNT; i++) {
        layout.types[i] = types[i];
        VkDescriptorSetLayoutBinding binding = {.descriptorType = types[i], .descriptorCount = 1};
        if (bind_point == VK_PIPELINE_BIND_POINT_COMPUTE)
            binding.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT;
        else if (types[i] == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC)
            binding.stageFlags = VK_SHADER_STAGE_VERTEX_BIT;
        else
            binding.stageFlags = VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;
        VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = 1,
                                               .pBindings = &binding};
        CHECK(vkCreateDescriptorSetLayout(device, &set, nullptr, &layout.sets[i]));
    }
    VkPushConstantRange constants = {.stageFlags = VK_SHADER_STAGE_ALL, .size = PUSH_BYTES};
    VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = SET_COUNT,
                                       .pSetLayouts = layout.sets,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &constants};
    CHECK(vkCreatePipelineLayout(device, &info, nullptr, &layout.handle));
    return layout;
}

void layout_destroy(VkDevice device, const pipeline_layout *layout)
{
    vkDestroyPipelineLayout(device, layout->handle, nullptr);
    for (uint32_t i = 0; i < SET_COUNT; i++)
        vkDestroyDescriptorSetLayout(device, layout->sets[i], nullptr);
}

VkDescriptorPool create_descriptor_pool(VkDevice device)
{
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, SETS_PER_POOL},
                                    {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, SETS_PER_POOL},
                                    {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, SETS_PER_POOL},
                                    {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, SETS_PER_POOL}};
    VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = SETS_PER_POOL,
                                       .poolSizeCount = COUNT_OF(sizes),
                                       .pPoolSizes = sizes};
    VkDescriptorPool pool;
    CHECK(vkCreateDescriptorPool(device, &info, nullptr, &pool));
    return pool;
}

VkDescriptorSet create_set(VkDevice device, VkDescriptorPool pool, const pipeline_layout *layout,
                           uint32_t set, VkWriteDescriptorSet write)
{
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = pool,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &layout->sets[set]};
    CHECK(vkAllocateDescriptorSets(device, &info, &write.dstSet));
    write.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
    write.descriptorCount = 1;
    write.descriptorType = layout->types[set];
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    return write.dstSet;
}

static VkPipelineShaderStageCreateInfo load_shader(VkDevice device, VkShaderStageFlagBits stage,
                                                   shader_code code)
{
    VkPipelineShaderStageCreateInfo shader = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .pName = "main"};
    VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.bytes, .pCode = code.words};
    if (code.words)
        CHECK(vkCreateShaderModule(device, &info, nullptr, &shader.module));
    return shader;
}

VkPipeline create_graphics_pipeline(VkDevice device, const pipeline_layout *layout, const pipeline_desc *desc)
{
    VkPipelineShaderStageCreateInfo shaders[] = {
        load_shader(device, VK_SHADER_STAGE_VERTEX_BIT, desc->vertex_shader),
        load_shader(device, VK_SHADER_STAGE_FRAGMENT_BIT, desc->fragment_shader)};
    VkVertexInputBindingDescription binding = {.stride = sizeof(vertex)};
    VkVertexInputAttributeDescription attributes[] = {
        {0, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(vertex, position)},
        {1, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(vertex, normal)},
        {2, 0, VK_FORMAT_R32G32_SFLOAT, offsetof(vertex, u)},
        {3, 0, VK_FORMAT_R8G8B8A8_UNORM, offsetof(vertex, color)}};
    VkPipelineVertexInputStateCreateInfo input = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        .vertexBindingDescriptionCount = desc->attribute_count ? 1 : 0,
        .pVertexBindingDescriptions = &binding,
        .vertexAttributeDescriptionCount = desc->attribute_count,
        .pVertexAttributeDescriptions = attributes};
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    VkPipelineViewportStateCreateInfo viewport = {.sType =
                                                      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                  .viewportCount = 1,
                                                  .scissorCount = 1};
    VkPipelineRasterizationStateCreateInfo raster = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
        .cullMode = desc->two_sided ? VK_CULL_MODE_NONE : VK_CULL_MODE_BACK_BIT,
        .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo multisample = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = desc->target->samples};
    VkPipelineDepthStencilStateCreateInfo depth = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
        .depthTestEnable = VK_TRUE,
        .depthWriteEnable = VK_TRUE,
        .depthCompareOp = VK_COMPARE_OP_LESS_OR_EQUAL};
    VkPipelineColorBlendAttachmentState opaque = {.colorWriteMask = 0xF};
    VkPipelineColorBlendStateCreateInfo blending = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = desc->target->desc.color_format ? 1 : 0,
        .pAttachments = &opaque};
    VkDynamicState states[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
    VkPipelineDynamicStateCreateInfo dynamic = {.sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                .dynamicStateCount = COUNT_OF(states),
                                                .pDynamicStates = states};
    VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                         .stageCount = shaders[1].module ? 2 : 1,
                                         .pStages = shaders,
                                         .pVertexInputState = &input,
                                         .pInputAssemblyState = &assembly,
                                         .pViewportState = &viewport,
                                         .pRasterizationState = &raster,
                                         .pMultisampleState = &multisample,
                                         .pDepthStencilState = &depth,
                                         .pColorBlendState = &blending,
                                         .pDynamicState = &dynamic,
                                         .layout = layout->handle,
                                         .renderPass = desc->target->pass};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    for (uint32_t i = 0; i < info.stageCount; i++)
        vkDestroyShaderModule(device, shaders[i].module, nullptr);
    return pipeline;
}

VkPipeline create_compute_pipeline(VkDevice device, const pipeline_layout *layout, shader_code code)
{
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = load_shader(device, VK_SHADER_STAGE_COMPUTE_BIT, code),
                                        .layout = layout->handle};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    vkDestroyShaderModule(device, info.stage.module, nullptr);
    return pipeline;
}
