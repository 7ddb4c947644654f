/* The stub driver. A handle holds a serial number in its upper half and the resource's size in its lower
 * half, so the driver needs no memory. instruction_counts.cmake excludes the functions named stub_* by
 * toggling callgrind's collection, so they must not call each other. */
#include "stub_driver.h"

#include <string.h>

constexpr uint32_t BUFFER_ALIGNMENT = 64;
constexpr uint32_t IMAGE_ALIGNMENT = 256;
constexpr uint32_t TEXEL_BYTES = 4;
constexpr uint32_t MEMORY_TYPE_BITS = 0xF;

static uint64_t handle_count;
static PFN_vkGetDeviceProcAddr get_simulated_device_proc_addr;

static uint32_t get_image_bytes(const VkImageCreateInfo *info)
{
    return info->extent.width * info->extent.height * TEXEL_BYTES;
}

/* Handles are pointers or integers, depending on the target, and always have 64 bits. */
static void write_handle(void *handle, uint32_t size)
{
    uint64_t bits = ++handle_count << 32 | size;
    memcpy(handle, &bits, sizeof bits);
}

static uint32_t get_handle_size(const void *handle)
{
    uint64_t bits;
    memcpy(&bits, handle, sizeof bits);
    return (uint32_t)bits;
}

static VkMemoryRequirements make_requirements(uint32_t size, uint32_t alignment)
{
    return (VkMemoryRequirements){(size + alignment - 1) & ~(alignment - 1), alignment, MEMORY_TYPE_BITS};
}

static void write_requirements2(VkMemoryRequirements2 *out, uint32_t size, uint32_t alignment)
{
    out->memoryRequirements = make_requirements(size, alignment);
    VkMemoryDedicatedRequirements *dedicated = out->pNext;
    if (dedicated && dedicated->sType == VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS) {
        dedicated->prefersDedicatedAllocation = VK_FALSE;
        dedicated->requiresDedicatedAllocation = VK_FALSE;
    }
}

static VKAPI_ATTR VkResult VKAPI_CALL stub_create_buffer(VkDevice, const VkBufferCreateInfo *info,
                                                         const VkAllocationCallbacks *, VkBuffer *buffer)
{
    write_handle((void *)buffer, (uint32_t)info->size);
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL stub_create_image(VkDevice, const VkImageCreateInfo *info,
                                                        const VkAllocationCallbacks *, VkImage *image)
{
    write_handle((void *)image, get_image_bytes(info));
    return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL stub_destroy_buffer(VkDevice, VkBuffer, const VkAllocationCallbacks *)
{
}

static VKAPI_ATTR void VKAPI_CALL stub_destroy_image(VkDevice, VkImage, const VkAllocationCallbacks *)
{
}

static VKAPI_ATTR void VKAPI_CALL stub_get_buffer_requirements(VkDevice, VkBuffer buffer,
                                                               VkMemoryRequirements *out)
{
    *out = make_requirements(get_handle_size((const void *)&buffer), BUFFER_ALIGNMENT);
}

static VKAPI_ATTR void VKAPI_CALL stub_get_image_requirements(VkDevice, VkImage image,
                                                              VkMemoryRequirements *out)
{
    *out = make_requirements(get_handle_size((const void *)&image), IMAGE_ALIGNMENT);
}

static VKAPI_ATTR void VKAPI_CALL stub_get_buffer_requirements2(VkDevice,
                                                                const VkBufferMemoryRequirementsInfo2 *info,
                                                                VkMemoryRequirements2 *out)
{
    write_requirements2(out, get_handle_size((const void *)&info->buffer), BUFFER_ALIGNMENT);
}

static VKAPI_ATTR void VKAPI_CALL stub_get_image_requirements2(VkDevice,
                                                               const VkImageMemoryRequirementsInfo2 *info,
                                                               VkMemoryRequirements2 *out)
{
    write_requirements2(out, get_handle_size((const void *)&info->image), IMAGE_ALIGNMENT);
}

static VKAPI_ATTR void VKAPI_CALL stub_get_device_buffer_requirements(
    VkDevice, const VkDeviceBufferMemoryRequirements *info, VkMemoryRequirements2 *out)
{
    write_requirements2(out, (uint32_t)info->pCreateInfo->size, BUFFER_ALIGNMENT);
}

static VKAPI_ATTR void VKAPI_CALL stub_get_device_image_requirements(
    VkDevice, const VkDeviceImageMemoryRequirements *info, VkMemoryRequirements2 *out)
{
    write_requirements2(out, get_image_bytes(info->pCreateInfo), IMAGE_ALIGNMENT);
}

static VKAPI_ATTR VkResult VKAPI_CALL stub_bind_buffer(VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize)
{
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL stub_bind_image(VkDevice, VkImage, VkDeviceMemory, VkDeviceSize)
{
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL stub_bind_buffer2(VkDevice, uint32_t, const VkBindBufferMemoryInfo *)
{
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL stub_bind_image2(VkDevice, uint32_t, const VkBindImageMemoryInfo *)
{
    return VK_SUCCESS;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_stub_device_proc_addr(VkDevice device, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } stubs[] = {
        {"vkCreateBuffer", (PFN_vkVoidFunction)stub_create_buffer},
        {"vkCreateImage", (PFN_vkVoidFunction)stub_create_image},
        {"vkDestroyBuffer", (PFN_vkVoidFunction)stub_destroy_buffer},
        {"vkDestroyImage", (PFN_vkVoidFunction)stub_destroy_image},
        {"vkGetBufferMemoryRequirements", (PFN_vkVoidFunction)stub_get_buffer_requirements},
        {"vkGetImageMemoryRequirements", (PFN_vkVoidFunction)stub_get_image_requirements},
        {"vkGetBufferMemoryRequirements2", (PFN_vkVoidFunction)stub_get_buffer_requirements2},
        {"vkGetImageMemoryRequirements2", (PFN_vkVoidFunction)stub_get_image_requirements2},
        {"vkGetDeviceBufferMemoryRequirements", (PFN_vkVoidFunction)stub_get_device_buffer_requirements},
        {"vkGetDeviceImageMemoryRequirements", (PFN_vkVoidFunction)stub_get_device_image_requirements},
        {"vkBindBufferMemory", (PFN_vkVoidFunction)stub_bind_buffer},
        {"vkBindImageMemory", (PFN_vkVoidFunction)stub_bind_image},
        {"vkBindBufferMemory2", (PFN_vkVoidFunction)stub_bind_buffer2},
        {"vkBindImageMemory2", (PFN_vkVoidFunction)stub_bind_image2},
    };
    for (size_t i = 0; i < sizeof stubs / sizeof *stubs; i++)
        if (strcmp(name, stubs[i].name) == 0)
            return stubs[i].function;
    return get_simulated_device_proc_addr(device, name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_stub_instance_proc_addr(VkInstance instance, const char *name)
{
    PFN_vkVoidFunction simulated = sim_get_instance_proc_addr(instance, name);
    if (strcmp(name, "vkGetDeviceProcAddr") != 0)
        return simulated;
    get_simulated_device_proc_addr = (PFN_vkGetDeviceProcAddr)simulated;
    return (PFN_vkVoidFunction)get_stub_device_proc_addr;
}
