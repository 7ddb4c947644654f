/* A Vulkan driver whose buffer and image functions take only a few instructions, so that a measurement shows
 * the library's cost. Every other function is the simulated device's. It is for one thread. */
#ifndef BENCH_STUB_DRIVER_H
#define BENCH_STUB_DRIVER_H

#include "sim.h"

/* `instance` is that of a simulated device with at least four memory types. */
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_stub_instance_proc_addr(VkInstance instance, const char *name);

#endif
