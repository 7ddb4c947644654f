#include "alloc/request.h"

constexpr uint32_t ALL_ALLOC_FLAGS = VKPOOL_ALLOC_UPPER * 2U - 1;

VkResult vkpool_check_alignment(const vkpool_call *call, const char *parameter, VkDeviceSize alignment)
{
    if (!vkpool_is_valid_alignment(alignment))
        return VKPOOL_REJECT(call, "%s (%" PRIu64 ") is not a power of two up to 2^60", parameter, alignment);
    return VK_SUCCESS;
}

VkResult vkpool_check_placement_policy(const vkpool_call *call, vkpool_fit fit, vkpool_merge merge,
                                       VkDeviceSize min_alignment)
{
    if ((unsigned)fit > VKPOOL_FIT_FIRST)
        return VKPOOL_REJECT(call, "desc.fit (%d) is not a valid vkpool_fit", (int)fit);
    if ((unsigned)merge > VKPOOL_MERGE_ON_DEMAND)
        return VKPOOL_REJECT(call, "desc.merge (%d) is not a valid vkpool_merge", (int)merge);
    return vkpool_check_alignment(call, "desc.min_alignment", min_alignment);
}

/* Returns why an allocation with these options cannot be movable, or nullptr. */
static const char *request_get_immovable_reason(vkpool_access access, const vkpool_alloc_options *options)
{
    if (access != VKPOOL_ACCESS_GPU)
        return "desc.access is not VKPOOL_ACCESS_GPU, and mapped or transient memory cannot move";
    if (options->flags & (VKPOOL_ALLOC_ALIASABLE | VKPOOL_ALLOC_NO_BIND))
        return "also ALIASABLE or NO_BIND, and aliased memory cannot move";
    if (vkpool_options_require_dedicated_block(options))
        return "the options request a dedicated block, which cannot move";
    if (options->priority > 0)
        return "options.priority is set, which may need a dedicated block: set it on an arena";
    return nullptr;
}

VkResult vkpool_check_options(const vkpool_call *call, vkpool_access access,
                              const vkpool_alloc_options *options)
{
    uint32_t flags = options->flags;
    if ((unsigned)access >= VKPOOL_ACCESS_COUNT)
        return VKPOOL_REJECT(call, "desc.access (%d) is not a valid vkpool_access", (int)access);
    if (flags & ~ALL_ALLOC_FLAGS)
        return VKPOOL_REJECT(call, "options.flags (0x%" PRIx32 ") has unknown bits", flags);
    if (!(options->priority >= 0 && options->priority <= 1))
        return VKPOOL_REJECT(call, "options.priority (%g) is not between 0 and 1", (double)options->priority);
    if (options->memory_next &&
        vkpool_find_in_chain(options->memory_next, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR))
        return VKPOOL_REJECT(call,
                             "options.memory_next contains VkImportMemoryFdInfoKHR: call vkpool_import_fd");
    if (flags & VKPOOL_ALLOC_NO_NEW_BLOCK && vkpool_options_require_dedicated_block(options))
        return VKPOOL_REJECT(
            call, "options.flags (0x%" PRIx32 ") has NO_NEW_BLOCK, but the options request a dedicated block",
            flags);
    if (flags & VKPOOL_ALLOC_UPPER && !options->arena.id)
        return VKPOOL_REJECT(
            call, "options.flags (0x%" PRIx32 ") has UPPER, but options.arena is 0, not a linear arena",
            flags);
    const char *reason =
        flags & VKPOOL_ALLOC_MOVABLE ? request_get_immovable_reason(access, options) : nullptr;
    if (reason)
        return VKPOOL_REJECT(call, "options.flags (0x%" PRIx32 ") has MOVABLE, but %s", flags, reason);
    return vkpool_check_alignment(call, "options.min_alignment", options->min_alignment);
}

void vkpool_log_invalid_requirements(const vkpool_call *call, VkDeviceSize size, VkDeviceSize alignment,
                                     bool is_from_driver)
{
    if (is_from_driver && !size)
        vkpool_log_call_error(
            call, "the driver reports a size of 0 for the resource: its format or size is not supported");
    else if (size - 1 >= VKPOOL_MAX_BYTES)
        vkpool_log_call_error(call, "requirements.size (%" PRIu64 ") is not between 1 and 2^60", size);
    else if (!alignment)
        vkpool_log_call_error(call, "requirements.alignment is 0");
    else
        vkpool_check_alignment(call, "requirements.alignment", alignment);
}
