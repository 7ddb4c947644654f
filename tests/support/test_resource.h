/* Resources of every kind with known contents, copied to a real GPU and back. Each thread may use its own
 * resources. A failed call terminates the program, because cmocka's assertions are not thread-safe. */
#ifndef TESTS_SUPPORT_TEST_RESOURCE_H
#define TESTS_SUPPORT_TEST_RESOURCE_H

#include "support/fixture_gpu.h"

#include <vkpool/slice.h>

typedef enum test_resource_kind {
    APPLICATION_BUFFER,    /* created by the test, and bound by vkpool_alloc */
    MANUALLY_BOUND_BUFFER, /* vkpool_alloc with requirements only, then vkBindBufferMemory */
    CREATED_BUFFER,
    MAPPED_BUFFER, /* written through its mapping */
    APPLICATION_IMAGE,
    CREATED_IMAGE,
    LINEAR_IMAGE,
    SLICE,
    RESOURCE_KIND_COUNT
} test_resource_kind;

typedef struct test_resource {
    test_resource_kind kind;
    uint32_t seed; /* determines the size and the contents */
    bool is_written;
    VkDeviceSize bytes, buffer_offset;
    VkExtent3D extent;
    VkBuffer buffer;
    VkImage image;
    vkpool_allocation allocation;
} test_resource;

/* `options` may be NULL. */
test_resource create_test_resource(test_resource_kind kind, uint32_t seed,
                                   const vkpool_alloc_options *options);
void destroy_test_resource(const test_resource *resource);

/* Writes the resources whose is_written is false. */
void write_test_resources(test_resource *resources, uint32_t count);
/* Reads every resource back, and returns the number whose contents differ from what was written. */
uint32_t count_corrupt_resources(const test_resource *resources, uint32_t count);

/* Creates `count` resources of mixed kinds, replaces about half of them in each round, and destroys them.
 * Returns the number of corrupt resources found. */
uint32_t churn_test_resources(uint32_t count, uint32_t rounds, uint32_t seed);

#endif
