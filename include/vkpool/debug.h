/* Debug features that detect the application's memory errors. Enable them with vkpool_settings::debug, or
 * without a rebuild by setting the environment variable VKPOOL_DEBUG to "guards", "fill" or "all".
 *
 * Guards: mapped allocations get guard bytes on both sides. Freeing an allocation whose guards were
 * overwritten logs an error with its name, and still frees it.
 *
 * Fill: mapped memory is filled with VKPOOL_FILL_NEW when it is allocated and VKPOOL_FILL_FREED when it is
 * freed. In a program built with AddressSanitizer, freed mapped memory is always poisoned. */
#ifndef VKPOOL_DEBUG_H
#define VKPOOL_DEBUG_H

#include "options.h"

#define VKPOOL_FILL_NEW 0xCD
#define VKPOOL_FILL_FREED 0xDD
#define VKPOOL_FILL_GUARD 0xFD

/* Validates the pool's data structures and every guard, in time proportional to the number of allocations.
 * Logs each error, and returns VK_ERROR_VALIDATION_FAILED_EXT if there is any. */
VKPOOL_API VkResult vkpool_validate(vkpool *pool);

#endif
