/* Pipelines, which all have one layout: four descriptor sets of one binding each, and push constants. */
#ifndef APP_PIPELINE_H
#define APP_PIPELINE_H

#include "bitmap.h"
#include "target.h"
#include "vector_math.h"

constexpr uint32_t SET_COUNT = 4; /* the minimum maxBoundDescriptorSets */
constexpr uint32_t SETS_PER_POOL = 1024;
constexpr uint32_t PUSH_BYTES = 16;

typedef struct pipeline_layout {
    VkPipelineLayout handle;
    VkPipelineBindPoint bind_point;
    VkDescriptorType types[SET_COUNT];
    VkDescriptorSetLayout sets[SET_COUNT];
} pipeline_layout;

pipeline_layout layout_create(VkDevice device, VkPipelineBindPoint bind_point,
                              const VkDescriptorType types[SET_COUNT]);
void layout_destroy(VkDevice device, const pipeline_layout *layout);

VkDescriptorPool create_descriptor_pool(VkDevice device);
/* `write` needs only its pBufferInfo or pImageInfo. */
VkDescriptorSet create_set(VkDevice device, VkDescriptorPool pool, const pipeline_layout *layout,
                           uint32_t set, VkWriteDescriptorSet write);

typedef struct shader_code {
    const uint32_t *words;
    size_t bytes;
} shader_code;

#define SHADER(array) ((shader_code){(array), sizeof(array)})

/* Locations 0 to 3. Its size is not a power of two, which the stride of a slice supports. */
typedef struct vertex {
    vec3 position, normal;
    float u, v;
    texel color;
} vertex;

typedef struct pipeline_desc {
    const render_target *target;
    shader_code vertex_shader, fragment_shader; /* the second is optional */
    uint32_t attribute_count;                   /* how many of a vertex's attributes the shader reads */
    bool two_sided;
} pipeline_desc;

/* For depth-tested triangle lists. */
VkPipeline create_graphics_pipeline(VkDevice device, const pipeline_layout *layout,
                                    const pipeline_desc *desc);
VkPipeline create_compute_pipeline(VkDevice device, const pipeline_layout *layout, shader_code code);

#endif
