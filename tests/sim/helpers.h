/* Creates objects directly on the fixture's simulated device, without a pool. */
#ifndef TESTS_SIM_HELPERS_H
#define TESTS_SIM_HELPERS_H

#include "support/fixture.h"

constexpr VkFlags TRANSFER = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkImageLayout UNDEFINED = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout GENERAL = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkFlags COLOR = VK_IMAGE_ASPECT_COLOR_BIT;
constexpr VkFlags DEPTH_STENCIL = VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
#define CALL(name) ((PFN_##name)get_proc_addr(#name))

/* The memory types of arm-mali-g78. */
enum {
    MALI_COHERENT = 0,
    MALI_NON_COHERENT = 1,
    MALI_LAZY = 2,
    MALI_PROTECTED = 6
};

/* These open the fixture without a pool. The device prints no violations, and objects may outlive the test.
 */
void open_device(sim_desc desc);
void open_device_with_layout(const char *layout, uint32_t features);

PFN_vkVoidFunction get_proc_addr(const char *name);
VkResult try_allocate_device_memory(uint32_t type, VkDeviceSize size, const void *chain, VkDeviceMemory *out);
VkDeviceMemory allocate_device_memory(uint32_t type, VkDeviceSize size, const void *chain);
unsigned char *map_memory(VkDeviceMemory memory);
void flush_memory(VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size);
VkBuffer create_device_buffer_from(VkBufferCreateInfo info);
VkBuffer create_device_buffer(VkDeviceSize size);
/* Zero fields default to a 16x16 optimal RGBA8 image with transfer usage. */
VkImage create_device_image(VkImageCreateInfo info);
VkBuffer bind_buffer(VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset);
VkImage bind_image(VkImage image, VkDeviceMemory memory, VkDeviceSize offset);
/* These bind the resource to a new 1 MiB memory object in VRAM. */
VkBuffer create_bound_buffer(VkBufferCreateInfo info);
VkImage create_bound_image(VkImageCreateInfo info);
/* Sets sType. A zero levelCount or layerCount selects the remaining ones. */
void record_image_barrier(VkCommandBuffer commands, VkImageMemoryBarrier barrier);
void submit_and_finish(VkCommandBuffer commands);

/* These assert that the report contains only violations of `check`, or none, and reset it. */
#define assert_only_violation(check)                                 \
    do {                                                             \
        sim_report report = sim_take_report(fixture.sim);            \
        assert_true(report.by_check[check] > 0);                     \
        assert_int_equal(report.by_check[check], report.violations); \
    } while (0)
#define assert_no_violations()                            \
    do {                                                  \
        sim_report report = sim_take_report(fixture.sim); \
        assert_string_equal(report.first, "");            \
    } while (0)

#endif
