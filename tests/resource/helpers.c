/* The devices and exported buffers of helpers.h. */
#include "resource/helpers.h"

#include "support/resource_helpers.h"

void open_with_resource_features(void)
{
    fixture_open_with_frames((fixture_desc){.sim.features = RESOURCE_FEATURES});
}

void open_on_vulkan_1_0(void)
{
    sim_layout layout = *sim_layout_default();
    layout.api_version = VK_API_VERSION_1_0;
    fixture_open_with_frames((fixture_desc){.sim.layout = &layout});
}

external_buffer create_exportable_buffer(VkDeviceSize size, VkExternalMemoryHandleTypeFlags handle_types)
{
    VkExportMemoryAllocateInfo chain = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, handle_types};
    VkBuffer buffer = create_raw_buffer(size, 0, handle_types);
    vkpool_alloc_options options = {.memory_next = &chain};
    vkpool_alloc_desc desc = {.buffer = buffer, .access = VKPOOL_ACCESS_UPLOAD, .options = &options};
    return (external_buffer){buffer, allocate_memory_from(desc)};
}

void destroy_external_buffer(const external_buffer *external)
{
    destroy_raw_buffer(external->buffer);
    assert_success(vkpool_free(fixture.pool, &external->allocation));
}

unsigned char *align_to_host_page(unsigned char *storage)
{
    return storage + (0 - (uintptr_t)storage) % HOST_PAGE_BYTES;
}
