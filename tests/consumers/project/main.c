/* A C11 consumer that fills a vkpool buffer on a real driver, through the loader or its own copy of volk. */
#ifdef WITH_VOLK
#include <volk.h>
#endif

#ifdef WITH_AMALGAMATION
#include "vkpool.h"
#else
#include <vkpool/vkpool.h>
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check_condition(int condition, const char *expression)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", expression);
        exit(1);
    }
}

#define REQUIRE(condition) check_condition(condition, #condition)

int main(void)
{
    vkpool_desc desc = {0};
#ifdef WITH_VOLK
    REQUIRE(volkInitialize() == VK_SUCCESS);
#endif
    VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    REQUIRE(vkCreateInstance(&instance_info, NULL, &desc.instance) == VK_SUCCESS);
#ifdef WITH_VOLK
    volkLoadInstance(desc.instance);
#endif
    uint32_t count = 1;
    REQUIRE(vkEnumeratePhysicalDevices(desc.instance, &count, &desc.physical_device) >= 0 && count == 1);
    float priority = 1;
    VkDeviceQueueCreateInfo queue_info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo device_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queue_info};
    REQUIRE(vkCreateDevice(desc.physical_device, &device_info, NULL, &desc.device) == VK_SUCCESS);
    desc.get_instance_proc_addr = vkGetInstanceProcAddr;

    PFN_vkAllocateMemory original_allocate_memory = vkAllocateMemory;
    vkpool *pool;
    REQUIRE(vkpool_create(&desc, &pool) == VK_SUCCESS);
    REQUIRE(vkAllocateMemory == original_allocate_memory);

    vkpool_buffer_desc buffer_desc = {.info = {.size = 4096, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT},
                                      .access = VKPOOL_ACCESS_UPLOAD};
    vkpool_buffer buffer;
    REQUIRE(vkpool_create_buffer(pool, &buffer_desc, &buffer) == VK_SUCCESS);
    memset(buffer.allocation.mapped, 1, 4096);
    REQUIRE(vkpool_destroy_buffer(pool, &buffer) == VK_SUCCESS);

    vkpool_destroy(pool);
    vkDestroyDevice(desc.device, NULL);
    vkDestroyInstance(desc.instance, NULL);
    return 0;
}
