/* A pool, a buffer that the CPU writes and a texture. Run it with --validate for the validation layer. */
#include "common/gpu.h"

#include <stdio.h>
#include <string.h>
#include <vkpool/vkpool.h>

static VkResult example(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device,
                        uint32_t api_version)
{
    vkpool_desc pool_desc = {.instance = instance,
                             .physical_device = physical_device,
                             .device = device,
                             .get_instance_proc_addr = vkGetInstanceProcAddr,
                             .api_version = api_version}; /* as in VkApplicationInfo */
    const float triangle[] = {0, -1, 1, 1, -1, 1};
    vkpool_buffer_desc buffer_desc = {
        .info = {.size = sizeof triangle, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT},
        .access = VKPOOL_ACCESS_DYNAMIC}; /* the CPU writes, the GPU reads */
    vkpool_image_desc image_desc = {.info = {.format = VK_FORMAT_R8G8B8A8_SRGB,
                                             .extent = {.width = 512, .height = 512},
                                             .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
    vkpool *pool;
    VkResult result = vkpool_create(&pool_desc, &pool);
    if (result != VK_SUCCESS)
        return result;

    vkpool_buffer vertices = {0};
    vkpool_image texture = {0};
    result = vkpool_create_buffer(pool, &buffer_desc, &vertices);
    if (result == VK_SUCCESS)
        result = vkpool_create_image(pool, &image_desc, &texture);
    if (result == VK_SUCCESS) {
        memcpy(vertices.allocation.mapped, triangle, sizeof triangle);
        printf("the texture takes %llu bytes\n", (unsigned long long)texture.allocation.size);
    }

    vkpool_destroy_image(pool, &texture);
    vkpool_destroy_buffer(pool, &vertices);
    vkpool_destroy(pool);
    return result;
}

int main(int argc, char **argv)
{
    bool validate = argc > 1 && strcmp(argv[1], "--validate") == 0;
    gpu_context gpu;
    gpu_open_or_die(&gpu, &(gpu_desc){.on_validation = validate ? exit_on_validation_error : NULL});
    CHECK(example(gpu.instance, gpu.physical_device, gpu.device, gpu.api_version));
    gpu_close(&gpu);
    return 0;
}
