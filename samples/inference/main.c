/* A compute program without frames: it runs requests of varying batch size through a small neural network,
 * two at a time, and checks each result against the CPU. Request N signals the value N of one timeline
 * semaphore, from which vkpool learns when to free the request's buffers and deliver its readback. */
#include "app/pipeline.h"
#include "common/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vkpool/stats.h>
#include <vkpool/timeline.h>
#include <vkpool/transfer.h>

#include "dense_layer.comp.h"

constexpr uint32_t WIDTH = 64; /* of a row of activations, as in shaders/dense_layer.comp */
constexpr uint32_t LAYER_COUNT = 4;
constexpr uint32_t MAX_ROW_COUNT = 256;
constexpr uint32_t REQUEST_COUNT = 40;
constexpr uint32_t REQUESTS_IN_FLIGHT = 2;

typedef struct inference_server {
    gpu_context gpu;
    vkpool *pool;
    VkSemaphore semaphore;
    vkpool_timeline timeline;
    vkpool_transfer *transfer;
    pipeline_layout layout;
    VkPipeline pipeline;
    int32_t weights[LAYER_COUNT][WIDTH * WIDTH];
    vkpool_buffer weight_buffers[LAYER_COUNT];
} inference_server;

typedef struct inference_request {
    gpu_batch batch;
    uint64_t value; /* on the timeline */
    uint32_t row_count;
    int32_t input[MAX_ROW_COUNT * WIDTH], output[MAX_ROW_COUNT * WIDTH];
    vkpool_readback readback;
} inference_request;

typedef struct request_descriptors {
    VkDevice device;
    VkDescriptorPool pool;
} request_descriptors;

/* ---- The CPU's side. The network uses integers, so both sides agree exactly. ---- */

static uint32_t next_random(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return state >> 16;
}

static void fill_random(int32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (int32_t)(next_random() % 255) - 127;
}

static void compute_layer_on_cpu(const int32_t *weights, int32_t *row)
{
    int32_t sums[WIDTH] = {};
    for (uint32_t i = 0; i < WIDTH; i++)
        for (uint32_t column = 0; column < WIDTH; column++)
            sums[column] += row[i] * weights[i * WIDTH + column];
    for (uint32_t column = 0; column < WIDTH; column++)
        row[column] = sums[column] > 0 ? sums[column] / 256 : 0;
}

static void check_output(const inference_server *server, const inference_request *request)
{
    for (size_t row = 0; row < request->row_count; row++) {
        int32_t expected[WIDTH];
        memcpy(expected, &request->input[row * WIDTH], sizeof expected);
        for (uint32_t layer = 0; layer < LAYER_COUNT; layer++)
            compute_layer_on_cpu(server->weights[layer], expected);
        if (memcmp(expected, &request->output[row * WIDTH], sizeof expected) != 0)
            die("row %zu of request %" PRIu64 " differs from the CPU's result", row, request->value);
    }
}

/* ---- Plain Vulkan ---- */

static void record_layer(const inference_server *server, const inference_request *request,
                         VkDescriptorPool descriptors, const VkBuffer buffers[3])
{
    VkCommandBuffer commands = request->batch.commands;
    for (uint32_t i = 0; i < 3; i++) {
        VkDescriptorBufferInfo info = {buffers[i], 0, VK_WHOLE_SIZE};
        VkDescriptorSet set = create_set(server->gpu.device, descriptors, &server->layout, i,
                                         (VkWriteDescriptorSet){.pBufferInfo = &info});
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, server->layout.handle, i, 1, &set,
                                0, nullptr);
    }
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, server->pipeline);
    vkCmdDispatch(commands, request->row_count, 1, 1);
    gpu_record_barrier(commands);
}

static void submit_request(const inference_server *server, const inference_request *request)
{
    CHECK(vkEndCommandBuffer(request->batch.commands));
    VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &request->value};
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .pNext = &values,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &request->batch.commands,
                           .signalSemaphoreCount = 1,
                           .pSignalSemaphores = &server->semaphore};
    CHECK(vkQueueSubmit(server->gpu.queue, 1, &submit, VK_NULL_HANDLE));
}

static void destroy_descriptors(void *user)
{
    request_descriptors *descriptors = user;
    vkDestroyDescriptorPool(descriptors->device, descriptors->pool, nullptr);
    free(descriptors);
}

/* ---- Requests ---- */

static vkpool_buffer_desc make_tensor_desc(const char *name, size_t bytes)
{
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    return (vkpool_buffer_desc){.info = {.size = bytes, .usage = usage}, .name = name};
}

static void upload_weights(inference_server *server, VkCommandBuffer commands)
{
    vkpool_buffer_desc desc = make_tensor_desc("weights", sizeof server->weights[0]);
    for (uint32_t layer = 0; layer < LAYER_COUNT; layer++) {
        fill_random(server->weights[layer], COUNT_OF(server->weights[layer]));
        CHECK(vkpool_create_buffer_with_data(server->transfer, commands, &desc, server->weights[layer],
                                             &server->weight_buffers[layer]));
    }
}

/* Everything that the request creates is handed back to vkpool before the request is even submitted. */
static void start_request(inference_server *server, inference_request *request, uint64_t value)
{
    request->value = value;
    request->row_count = 1 + next_random() % MAX_ROW_COUNT;
    size_t bytes = sizeof(int32_t) * WIDTH * request->row_count;
    fill_random(request->input, bytes / sizeof(int32_t));

    vkpool *pool = server->pool;
    CHECK(vkpool_advance_timeline(pool, server->timeline, value, 0));
    vkpool_timeline_point end = {server->timeline, value};
    VkCommandBuffer commands = gpu_record(&server->gpu, &request->batch);
    if (value == 1)
        upload_weights(server, commands);

    request_descriptors *descriptors = allocate_zeroed(1, sizeof *descriptors);
    *descriptors = (request_descriptors){server->gpu.device, create_descriptor_pool(server->gpu.device)};
    CHECK(vkpool_call_after(pool, destroy_descriptors, descriptors, &end, 1));

    vkpool_buffer_desc desc = make_tensor_desc("activations", bytes);
    vkpool_buffer input;
    CHECK(vkpool_create_buffer_with_data(server->transfer, commands, &desc, request->input, &input));
    for (uint32_t layer = 0; layer < LAYER_COUNT; layer++) {
        vkpool_buffer output;
        CHECK(vkpool_create_buffer(pool, &desc, &output));
        record_layer(server, request, descriptors->pool,
                     (VkBuffer[]){server->weight_buffers[layer].buffer, input.buffer, output.buffer});
        CHECK(vkpool_free_after(pool, &input.allocation, &end, 1));
        input = output;
    }
    CHECK(vkpool_read_back_buffer(server->transfer, commands,
                                  &(vkpool_buffer_region){.allocation = &input.allocation}, request->output,
                                  bytes, &request->readback));
    CHECK(vkpool_free_after(pool, &input.allocation, &end, 1));
    submit_request(server, request);
}

static void finish_request(const inference_server *server, const inference_request *request)
{
    VkSemaphoreWaitInfo wait = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &server->semaphore,
                                .pValues = &request->value};
    CHECK(vkWaitSemaphores(server->gpu.device, &wait, UINT64_MAX));
    CHECK(vkpool_poll_readback(server->transfer, request->readback));
    check_output(server, request);
}

static void open_server(inference_server *server, bool validate)
{
    static const VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE};
    gpu_open_or_die(&server->gpu,
                    &(gpu_desc){.api_version = VK_API_VERSION_1_2,
                                .features_next = &features,
                                .on_validation = validate ? exit_on_validation_error : nullptr});
    VkDevice device = server->gpu.device;
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    CHECK(vkCreateSemaphore(device, &info, nullptr, &server->semaphore));
    VkDescriptorType set_types[SET_COUNT];
    for (uint32_t i = 0; i < SET_COUNT; i++)
        set_types[i] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    server->layout = layout_create(device, VK_PIPELINE_BIND_POINT_COMPUTE, set_types);
    server->pipeline = create_compute_pipeline(device, &server->layout, SHADER(dense_layer_comp));

    vkpool_desc desc = {};
    gpu_fill_pool_desc(&server->gpu, &desc);
    CHECK(vkpool_create(&desc, &server->pool));
    CHECK(vkpool_create_timeline(server->pool, &(vkpool_timeline_desc){server->semaphore, "requests"},
                                 &server->timeline));
    CHECK(vkpool_create_transfer(server->pool, &(vkpool_transfer_desc){.timeline = server->timeline},
                                 &server->transfer));
}

static void close_server(inference_server *server)
{
    for (uint32_t layer = 0; layer < LAYER_COUNT; layer++)
        CHECK(vkpool_destroy_buffer(server->pool, &server->weight_buffers[layer]));
    vkpool_destroy_transfer(server->transfer);
    CHECK(vkpool_destroy_timeline(server->pool, server->timeline));
    vkpool_stats stats;
    CHECK(vkpool_get_stats(server->pool, VKPOOL_SCOPE_POOL, 0, &stats));
    if (stats.allocation_count)
        die("%" PRIu64 " allocations were not freed", stats.allocation_count);
    printf("%u requests match the CPU, with a peak of %.1f MiB and %" PRIu64 " calls to vkAllocateMemory\n",
           REQUEST_COUNT, (double)stats.peak_held_bytes / (1 << 20), stats.driver_allocations);

    vkpool_destroy(server->pool);
    vkDestroyPipeline(server->gpu.device, server->pipeline, nullptr);
    layout_destroy(server->gpu.device, &server->layout);
    vkDestroySemaphore(server->gpu.device, server->semaphore, nullptr);
    gpu_close(&server->gpu);
}

int main(int argc, char **argv)
{
    bool validate = argc == 2 && !strcmp(argv[1], "--validate");
    if (argc > 1 && !validate)
        die("usage: inference [--validate]");
    static inference_server server;
    static inference_request requests[REQUESTS_IN_FLIGHT];
    open_server(&server, validate);
    for (uint32_t i = 0; i < REQUESTS_IN_FLIGHT; i++)
        requests[i].batch = gpu_create_batch(&server.gpu);

    for (uint32_t i = 0; i < REQUEST_COUNT + REQUESTS_IN_FLIGHT; i++) {
        inference_request *request = &requests[i % REQUESTS_IN_FLIGHT];
        if (i >= REQUESTS_IN_FLIGHT)
            finish_request(&server, request);
        if (i < REQUEST_COUNT)
            start_request(&server, request, i + 1);
    }

    for (uint32_t i = 0; i < REQUESTS_IN_FLIGHT; i++)
        gpu_destroy_batch(&server.gpu, &requests[i].batch);
    close_server(&server);
    return 0;
}
