/* Traverses a pNext chain without violating strict aliasing. */
#include "device/chain.h"

#include <string.h>

const void *vkpool_find_in_chain(const void *next, VkStructureType type)
{
    while (next) {
        VkBaseInStructure link; /* copied, because the structure has a different type */
        memcpy(&link, next, sizeof link);
        if (link.sType == type)
            break;
        next = link.pNext;
    }
    return next;
}
