/* External memory on a real driver. The program spawns itself with the argument "import" as the second
 * process. */
#define _POSIX_C_SOURCE 200809L
#include "resource/helpers.h"
#include "support/fixture_gpu.h"

#include <vkpool/arena.h>
#include <vkpool/external.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
static char *program;

constexpr int BYTES = 65536;
constexpr int FROM_EXPORTER = 0x11111111;
constexpr int FROM_IMPORTER = 0x22222222;
constexpr VkBufferUsageFlags BUFFER_USAGE = VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/* Skips the test unless the driver has `extension`, and reports `required_features` for buffers of
 * `handle_type`. */
static void open_with_handle_type(const char *extension, VkExternalMemoryHandleTypeFlagBits handle_type,
                                  VkExternalMemoryFeatureFlags required_features)
{
    fixture_open_gpu((gpu_fixture_desc){.gpu = {VK_API_VERSION_1_1, .extensions = {extension}}});
    VkPhysicalDeviceExternalBufferInfo info = {.sType =
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                               .usage = BUFFER_USAGE,
                                               .handleType = handle_type};
    VkExternalBufferProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    vkGetPhysicalDeviceExternalBufferProperties(fixture.gpu->physical_device, &info, &properties);
    const VkExternalMemoryProperties *supported = &properties.externalMemoryProperties;
    if (!(supported->compatibleHandleTypes & handle_type) ||
        (required_features & ~supported->externalMemoryFeatures))
        skip_unsupported("buffers of this external memory handle type");
}

static void open_with_opaque_fd(void)
{
    open_with_handle_type(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, OPAQUE_FD,
                          VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT |
                              VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);
}

static VkBuffer create_external_buffer(VkExternalMemoryHandleTypeFlags handle_type)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                 nullptr, handle_type};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, .size = BYTES,
                               .usage = BUFFER_USAGE};
    VkBuffer buffer;
    assert_success(vkCreateBuffer(fixture.device, &info, nullptr, &buffer));
    return buffer;
}

static void fill_and_destroy(VkBuffer buffer, const vkpool_allocation *allocation)
{
    gpu_batch batch = gpu_begin(fixture.gpu);
    vkCmdFillBuffer(batch.commands, buffer, 0, BYTES, FROM_IMPORTER);
    gpu_finish(fixture.gpu, &batch);
    vkDestroyBuffer(fixture.device, buffer, nullptr);
    assert_success(vkpool_free(fixture.pool, allocation));
}

static void assert_words(const void *memory, uint32_t word)
{
    for (size_t i = 0; i < BYTES / 4; i++)
        assert_int_equal(((const uint32_t *)memory)[i], word);
}

/* The child inherits the file descriptor, and reads its vkpool_fd_memory from standard input. */
static void the_importer_reads_and_then_writes(void **)
{
    vkpool_fd_memory memory;
    assert_int_equal(read(STDIN_FILENO, &memory, sizeof memory), sizeof memory);
    open_with_opaque_fd();
    vkpool_alloc_desc desc = {.buffer = create_external_buffer(OPAQUE_FD), .access = VKPOOL_ACCESS_READBACK};
    vkpool_allocation imported;
    assert_success(vkpool_import_fd(fixture.pool, &desc, &memory, &imported));
    assert_int_equal(memory.fd, -1);
    assert_words((char *)imported.mapped + memory.offset, FROM_EXPORTER);
    fill_and_destroy(desc.buffer, &imported);
}

static void run_importer(const vkpool_fd_memory *memory)
{
    int pipe_fds[2];
    assert_int_equal(pipe(pipe_fds), 0);
    assert_int_equal(write(pipe_fds[1], memory, sizeof *memory), sizeof *memory);
    assert_int_equal(fcntl(memory->fd, F_SETFD, 0), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_fds[0], STDIN_FILENO);
    pid_t child;
    int status;
    assert_int_equal(
        posix_spawnp(&child, program, &actions, nullptr, (char *[]){program, "import", nullptr}, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(close(pipe_fds[0]) | close(pipe_fds[1]) | close(memory->fd), 0);
}

static void share_second_buffer(const vkpool_alloc_options *options)
{
    VkBuffer buffers[2];
    vkpool_allocation allocations[2];
    for (size_t i = 0; i < 2; i++) {
        buffers[i] = create_external_buffer(OPAQUE_FD);
        vkpool_alloc_desc desc = {.buffer = buffers[i], .access = VKPOOL_ACCESS_READBACK, .options = options};
        assert_success(vkpool_alloc(fixture.pool, &desc, &allocations[i]));
        memset(allocations[i].mapped, FROM_EXPORTER & 0xFF, BYTES);
    }
    vkpool_fd_memory memory;
    assert_success(vkpool_export_fd(fixture.pool, &allocations[1], 0, &memory));
    assert_int_equal(memory.offset > 0, options->arena.id != 0);
    run_importer(&memory);
    for (size_t i = 0; i < 2; i++) {
        assert_words(allocations[i].mapped, i ? FROM_IMPORTER : FROM_EXPORTER);
        vkDestroyBuffer(fixture.device, buffers[i], nullptr);
        assert_success(vkpool_free(fixture.pool, &allocations[i]));
    }
}

static const VkExportMemoryAllocateInfo exportable = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
                                                      OPAQUE_FD};

static void two_processes_share_a_dedicated_block(void **)
{
    open_with_opaque_fd();
    share_second_buffer(&(vkpool_alloc_options){.memory_next = &exportable});
}

static void two_processes_share_a_part_of_an_arena(void **)
{
    open_with_opaque_fd();
    vkpool_alloc_options options = {};
    vkpool_arena_desc arena = {.access = VKPOOL_ACCESS_READBACK, .memory_next = &exportable};
    assert_success(vkpool_create_arena(fixture.pool, &arena, &options.arena));
    share_second_buffer(&options);
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
}

static void the_gpu_writes_into_imported_host_memory(void **)
{
    open_with_handle_type(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME, HOST_POINTER,
                          VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);
    void *pointer;
    assert_int_equal(posix_memalign(&pointer, BYTES, BYTES), 0);
    memset(pointer, 0, BYTES);
    vkpool_alloc_desc desc = {.buffer = create_external_buffer(HOST_POINTER)};
    vkpool_allocation imported;
    assert_success(vkpool_import_host(fixture.pool, &desc, pointer, BYTES, &imported));
    fill_and_destroy(desc.buffer, &imported);
    assert_words(pointer, FROM_IMPORTER);
    free(pointer);
}

int main(int argc, char **argv)
{
    program = argv[0];
    const struct CMUnitTest importer[] = {TEST_CASE(the_importer_reads_and_then_writes)};
    const struct CMUnitTest tests[] = {
        TEST_CASE(two_processes_share_a_dedicated_block),
        TEST_CASE(two_processes_share_a_part_of_an_arena),
        TEST_CASE(the_gpu_writes_into_imported_host_memory),
    };
    return argc > 1 ? cmocka_run_group_tests(importer, nullptr, nullptr)
                    : cmocka_run_group_tests(tests, nullptr, nullptr);
}
