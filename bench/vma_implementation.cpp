/* VMA's implementation with its default settings, in a separate file as its manual requires. */
#define VMA_IMPLEMENTATION
#include <vma/vk_mem_alloc.h>
