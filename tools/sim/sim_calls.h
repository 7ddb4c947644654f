/* The Vulkan entry points that the device implements. Each acquires the device lock itself. */
#ifndef SIM_CALLS_H
#define SIM_CALLS_H

#include "sim_internal.h"

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceProperties(VkPhysicalDevice physical,
                                                             VkPhysicalDeviceProperties *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceProperties2(VkPhysicalDevice physical,
                                                              VkPhysicalDeviceProperties2 *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical,
                                                                   VkPhysicalDeviceMemoryProperties *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical,
                                                                    VkPhysicalDeviceMemoryProperties2 *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceFeatures(VkPhysicalDevice physical,
                                                           VkPhysicalDeviceFeatures *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceFeatures2(VkPhysicalDevice physical,
                                                            VkPhysicalDeviceFeatures2 *out);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice physical,
                                                                        const char *layer, uint32_t *count,
                                                                        VkExtensionProperties *out);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                                    const VkAllocationCallbacks *host, VkDeviceMemory *out);
VKAPI_ATTR void VKAPI_CALL sim_vkFreeMemory(VkDevice device, VkDeviceMemory handle,
                                            const VkAllocationCallbacks *host);
VKAPI_ATTR void VKAPI_CALL sim_vkGetDeviceMemoryCommitment(VkDevice device, VkDeviceMemory handle,
                                                           VkDeviceSize *out);
VKAPI_ATTR void VKAPI_CALL sim_vkSetDeviceMemoryPriorityEXT(VkDevice device, VkDeviceMemory handle,
                                                            float priority);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkSetDebugUtilsObjectNameEXT(VkDevice device,
                                                                const VkDebugUtilsObjectNameInfoEXT *info);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkMapMemory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset,
                                               VkDeviceSize size, VkMemoryMapFlags flags, void **out);
VKAPI_ATTR void VKAPI_CALL sim_vkUnmapMemory(VkDevice device, VkDeviceMemory handle);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkFlushMappedMemoryRanges(VkDevice device, uint32_t count,
                                                             const VkMappedMemoryRange *ranges);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkInvalidateMappedMemoryRanges(VkDevice device, uint32_t count,
                                                                  const VkMappedMemoryRange *ranges);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetMemoryFdKHR(VkDevice device, const VkMemoryGetFdInfoKHR *info,
                                                    int *out);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetMemoryFdPropertiesKHR(VkDevice device,
                                                              VkExternalMemoryHandleTypeFlagBits handle_type,
                                                              int fd, VkMemoryFdPropertiesKHR *out);
VKAPI_ATTR VkResult VKAPI_CALL
sim_vkGetMemoryHostPointerPropertiesEXT(VkDevice device, VkExternalMemoryHandleTypeFlagBits handle_type,
                                        const void *pointer, VkMemoryHostPointerPropertiesEXT *out);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkCreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                                                  const VkAllocationCallbacks *host, VkBuffer *out);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkCreateImage(VkDevice device, const VkImageCreateInfo *info,
                                                 const VkAllocationCallbacks *host, VkImage *out);
VKAPI_ATTR void VKAPI_CALL sim_vkDestroyBuffer(VkDevice device, VkBuffer buffer,
                                               const VkAllocationCallbacks *host);
VKAPI_ATTR void VKAPI_CALL sim_vkDestroyImage(VkDevice device, VkImage image,
                                              const VkAllocationCallbacks *host);
VKAPI_ATTR void VKAPI_CALL sim_vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                                             VkMemoryRequirements *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetImageMemoryRequirements(VkDevice device, VkImage image,
                                                            VkMemoryRequirements *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetBufferMemoryRequirements2(VkDevice device,
                                                              const VkBufferMemoryRequirementsInfo2 *info,
                                                              VkMemoryRequirements2 *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetImageMemoryRequirements2(VkDevice device,
                                                             const VkImageMemoryRequirementsInfo2 *info,
                                                             VkMemoryRequirements2 *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetDeviceBufferMemoryRequirements(
    VkDevice device, const VkDeviceBufferMemoryRequirements *info, VkMemoryRequirements2 *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetDeviceImageMemoryRequirements(VkDevice device,
                                                                  const VkDeviceImageMemoryRequirements *info,
                                                                  VkMemoryRequirements2 *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetImageSparseMemoryRequirements(VkDevice device, VkImage handle,
                                                                  uint32_t *count,
                                                                  VkSparseImageMemoryRequirements *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetImageSubresourceLayout(VkDevice device, VkImage handle,
                                                           const VkImageSubresource *subresource,
                                                           VkSubresourceLayout *out);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                                      VkDeviceSize offset);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindImageMemory(VkDevice device, VkImage image, VkDeviceMemory memory,
                                                     VkDeviceSize offset);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindBufferMemory2(VkDevice device, uint32_t count,
                                                       const VkBindBufferMemoryInfo *infos);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindImageMemory2(VkDevice device, uint32_t count,
                                                      const VkBindImageMemoryInfo *infos);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkQueueBindSparse(VkQueue queue, uint32_t count,
                                                     const VkBindSparseInfo *infos, VkFence fence);
VKAPI_ATTR VkDeviceAddress VKAPI_CALL sim_vkGetBufferDeviceAddress(VkDevice device,
                                                                   const VkBufferDeviceAddressInfo *info);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target,
                                               uint32_t count, const VkBufferCopy *regions);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer buffer,
                                                      VkImage image, VkImageLayout layout, uint32_t count,
                                                      const VkBufferImageCopy *regions);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyImageToBuffer(VkCommandBuffer commands, VkImage image,
                                                      VkImageLayout layout, VkBuffer buffer, uint32_t count,
                                                      const VkBufferImageCopy *regions);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyImage(VkCommandBuffer commands, VkImage source,
                                              VkImageLayout source_layout, VkImage target,
                                              VkImageLayout target_layout, uint32_t count,
                                              const VkImageCopy *regions);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdFillBuffer(VkCommandBuffer commands, VkBuffer handle, VkDeviceSize offset,
                                               VkDeviceSize size, uint32_t data);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdPipelineBarrier(
    VkCommandBuffer commands, VkPipelineStageFlags source_stages, VkPipelineStageFlags target_stages,
    VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier *memory_barriers,
    uint32_t buffer_count, const VkBufferMemoryBarrier *buffer_barriers, uint32_t image_count,
    const VkImageMemoryBarrier *image_barriers);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdClearColorImage(VkCommandBuffer commands, VkImage handle,
                                                    VkImageLayout layout, const VkClearColorValue *color,
                                                    uint32_t count, const VkImageSubresourceRange *ranges);
VKAPI_ATTR void VKAPI_CALL sim_vkCmdClearDepthStencilImage(VkCommandBuffer commands, VkImage handle,
                                                           VkImageLayout layout,
                                                           const VkClearDepthStencilValue *value,
                                                           uint32_t count,
                                                           const VkImageSubresourceRange *ranges);
VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore handle,
                                                              uint64_t *out);
VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical,
                                                                        uint32_t *count,
                                                                        VkQueueFamilyProperties *out);

#endif
