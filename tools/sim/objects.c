/* Object tables and debug names. An id distinguishes a live handle from a stale one or another device's. */
#include "sim_calls.h"

#include <stdlib.h>
#include <string.h>

/* An id, from the low bits up: index, class, the device's salt, and a generation that is never 0. */
constexpr uint32_t INDEX_BITS = 25;
constexpr uint32_t CLASS_BITS = 3;
constexpr uint32_t SALT_BITS = 10;
constexpr uint32_t GENERATION_BITS = 64 - INDEX_BITS - CLASS_BITS - SALT_BITS;
#define MASK(bits) ((UINT32_C(1) << (bits)) - 1)
constexpr uint32_t CHUNK_SLOTS = 256u;

static const struct {
    const char *name;
    size_t bytes;
} classes[SIM_CLASS_COUNT] = {
    {"memory object", sizeof(sim_memory)},
    {"buffer", sizeof(sim_buffer)},
    {"image", sizeof(sim_image)},
    {"placement", sizeof(sim_placement)},
    {"exported descriptor", sizeof(sim_export)},
    {"semaphore", sizeof(sim_semaphore)},
};

const char *sim_get_class_name(sim_class class_)
{
    return classes[class_].name;
}

uint32_t sim_get_object_index(const sim_object *object)
{
    return (uint32_t)object->id & MASK(INDEX_BITS);
}

sim_class sim_get_object_class(const sim_object *object)
{
    return (sim_class)((object->id >> INDEX_BITS) & MASK(CLASS_BITS));
}

static sim_object *get_slot(const sim_device *sim, sim_class class_, uint32_t index)
{
    unsigned char *chunk = sim->tables[class_].chunks[index / CHUNK_SLOTS];
    return (sim_object *)(chunk + index % CHUNK_SLOTS * classes[class_].bytes);
}

static bool add_slot(sim_table *table, size_t object_bytes)
{
    if (table->slot_count > MASK(INDEX_BITS))
        return false;
    size_t chunk = table->slot_count / CHUNK_SLOTS;
    if (table->slot_count % CHUNK_SLOTS == 0) {
        if ((chunk & (chunk - 1)) == 0) { /* the chunk array grows by doubling */
            unsigned char **chunks = realloc(table->chunks, (chunk ? 2 * chunk : 1) * sizeof *chunks);
            if (!chunks)
                return false;
            table->chunks = chunks;
        }
        table->chunks[chunk] = calloc(CHUNK_SLOTS, object_bytes);
        if (!table->chunks[chunk])
            return false;
    }
    table->first_free = ++table->slot_count;
    return true;
}

void *sim_object_create(sim_device *sim, sim_class class_, const VkAllocationCallbacks *host)
{
    sim_table *table = &sim->tables[class_];
    if (!table->first_free && !add_slot(table, classes[class_].bytes))
        return nullptr;
    uint32_t index = table->first_free - 1;
    sim_object *object = get_slot(sim, class_, index);
    table->first_free = object->next_free;
    table->live_count++;

    uint32_t generation = object->generation % MASK(GENERATION_BITS) + 1;
    memset(object, 0, classes[class_].bytes);
    object->generation = generation;
    uint64_t high = (uint64_t)generation << SALT_BITS | (sim->salt & MASK(SALT_BITS));
    object->id = (high << CLASS_BITS | (uint64_t)class_) << INDEX_BITS | index;
    if (host) {
        object->host_free = host->pfnFree;
        object->host_user = host->pUserData;
    }
    return object;
}

void sim_object_destroy(sim_device *sim, sim_object *object)
{
    sim_class class_ = sim_get_object_class(object);
    if (class_ == SIM_MEMORY) {
        sim_storage_release(((sim_memory *)object)->storage);
        sim_storage_release(((sim_memory *)object)->host_copy);
    } else if (class_ == SIM_IMAGE) {
        free(((sim_image *)object)->states);
    } else if (class_ == SIM_BUFFER) {
        free(((sim_buffer *)object)->segments);
    } else if (class_ == SIM_EXPORT) {
        sim_storage_release(((sim_export *)object)->storage);
    }
    free(object->name);

    sim_table *table = &sim->tables[class_];
    object->next_free = table->first_free;
    table->first_free = sim_get_object_index(object) + 1;
    table->live_count--;
    object->id = 0;
}

void *sim_get_object_at(sim_device *sim, sim_class class_, uint32_t index)
{
    sim_object *object = index < sim->tables[class_].slot_count ? get_slot(sim, class_, index) : nullptr;
    return object && object->id ? object : nullptr;
}

void *sim_find_object(sim_device *sim, sim_class class_, uint64_t id)
{
    sim_object *object = sim_get_object_at(sim, class_, (uint32_t)id & MASK(INDEX_BITS));
    return object && object->id == id ? object : nullptr;
}

void *sim_require_object(sim_device *sim, sim_class class_, uint64_t id)
{
    void *object = sim_find_object(sim, class_, id);
    if (!object)
        sim_report_violation(sim, SIM_CHECK_DEAD_OBJECT, "0x%" PRIx64 " is not a live %s of this device", id,
                             sim_get_class_name(class_));
    return object;
}

void sim_objects_destroy(sim_device *sim)
{
    for (int i = 0; i < SIM_CLASS_COUNT; i++) {
        sim_table *table = &sim->tables[i];
        for (uint32_t index = 0; index < table->slot_count; index++) {
            sim_object *object = sim_get_object_at(sim, (sim_class)i, index);
            if (object)
                sim_object_destroy(sim, object);
        }
        for (uint32_t index = 0; index < table->slot_count; index += CHUNK_SLOTS)
            free(table->chunks[index / CHUNK_SLOTS]);
        free(table->chunks);
    }
}

static VkResult rename_object(sim_object *object, const char *name)
{
    size_t bytes = strlen(name) + 1;
    char *copy = malloc(bytes);
    if (!copy)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    free(object->name);
    object->name = memcpy(copy, name, bytes);
    return VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkSetDebugUtilsObjectNameEXT(VkDevice device,
                                                                const VkDebugUtilsObjectNameInfoEXT *info)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_class class_ = SIM_MEMORY;
    if (info->objectType == VK_OBJECT_TYPE_BUFFER)
        class_ = SIM_BUFFER;
    else if (info->objectType == VK_OBJECT_TYPE_IMAGE)
        class_ = SIM_IMAGE;
    VkResult result = sim_begin_object_call(sim, SIM_CALL_NAME, "vkSetDebugUtilsObjectNameEXT", class_,
                                            info->objectHandle, true);
    sim_object *object = sim_require_object(sim, class_, info->objectHandle);
    if (object && result == VK_SUCCESS)
        result = rename_object(object, info->pObjectName ? info->pObjectName : "");
    sim_unlock(sim);
    return result;
}

static void copy_name(const sim_object *object, char out[SIM_MAX_NAME])
{
    sim_format_string(out, SIM_MAX_NAME, "%s", object->name ? object->name : "");
}

bool sim_get_memory_info(sim_device *sim, VkDeviceMemory memory, sim_memory_info *out)
{
    sim_lock(sim, __func__);
    const sim_memory *found = sim_find_object(sim, SIM_MEMORY, SIM_ID(memory));
    if (found) {
        *out = found->info;
        copy_name(&found->object, out->name);
    }
    sim_unlock(sim);
    return found != nullptr;
}

static bool get_resource_info(sim_device *sim, sim_class class_, uint64_t id, sim_resource_info *out)
{
    sim_lock(sim, __func__);
    const sim_resource *resource = sim_find_object(sim, class_, id);
    if (resource) {
        *out = (sim_resource_info){.memory = SIM_HANDLE(VkDeviceMemory, resource->bindings[0].memory),
                                   .offset = resource->bindings[0].offset,
                                   .requirements = resource->requirements,
                                   .usage = resource->usage,
                                   .bind_chain_count = resource->bind_chain_count};
        memcpy(out->bind_chain, resource->bind_chain, sizeof out->bind_chain);
        copy_name(&resource->object, out->name);
        if (class_ == SIM_IMAGE) {
            const sim_image *image = (const sim_image *)resource;
            out->image_type = image->type;
            out->extent = image->extent;
            out->layer_count = image->layers;
        }
    }
    sim_unlock(sim);
    return resource != nullptr;
}

bool sim_get_buffer_info(sim_device *sim, VkBuffer buffer, sim_resource_info *out)
{
    return get_resource_info(sim, SIM_BUFFER, SIM_ID(buffer), out);
}

bool sim_get_image_info(sim_device *sim, VkImage image, sim_resource_info *out)
{
    return get_resource_info(sim, SIM_IMAGE, SIM_ID(image), out);
}
