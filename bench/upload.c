/* Uploads on the real driver. The time is the CPU's: staging, copying, recording and reclaiming. */
#include "common/commands.h"
#include "comparison.h"
#include "vkpool_state.h"

constexpr uint32_t TARGET_BYTES = 64 * MIB;
constexpr uint32_t WARM_FRAMES = 3;
constexpr uint32_t TIMED_FRAMES = 6;

static upload_job job;
static const char *uploaded; /* the target's bytes */
static gpu_batch batch;

/* The workload is one frame's uploads. Each frame has completed before the next begins. */
static double time_uploads(const candidate *subject, const workload *w)
{
    const gpu_context *gpu = get_real_gpu();
    const event *last = &w->events[w->count - 1];
    size_t bytes = last->slot + last->size;
    unsigned warm_frames = options.quick ? 0 : WARM_FRAMES;
    unsigned timed_frames = options.quick ? 1 : TIMED_FRAMES;
    session s;
    session_open(&s, subject, w);
    /* The events' slots are offsets. These adapters store no handle, but still compute its address from
     * the slot. */
    free(s.handles);
    s.handles = allocate_zeroed(bytes, subject->adapter->handle_bytes);

    double ns = 0;
    for (unsigned frame = 0; frame < warm_frames + timed_frames; frame++) {
        gpu_record(gpu, &batch);
        vkCmdFillBuffer(batch.commands, job.target, 0, bytes, 0);
        gpu_record_barrier(batch.commands);
        double frame_ns = session_time_events(&s, w->events, w->count);
        ns += frame >= warm_frames ? frame_ns : 0;
        gpu_record_barrier(batch.commands);
        gpu_submit(gpu, &batch, VK_NULL_HANDLE, VK_NULL_HANDLE);
        gpu_wait(gpu, &batch);
    }
    if (memcmp(subject->adapter == &adapter_memcpy_only ? job.scratch : uploaded, job.data, bytes) != 0)
        die("%s uploaded the wrong bytes in %s", subject->heading, w->name);
    session_close(&s);
    return ns / ((double)w->calls * timed_frames);
}

static workload make_upload_workload(const char *name, uint32_t count, uint32_t min_bytes, uint32_t max_bytes)
{
    request_mix mix = {min_bytes, max_bytes, 4, 4, false, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_UPLOAD};
    workload w = workload_create(name);
    add_other(&w, 0);
    for (uint32_t i = 0, offset = 0; i < scale_count(count); i++) {
        event e = make_random_request(&w.random, &mix);
        e.slot = offset;
        offset += e.size;
        append_event(&w, e);
    }
    return w;
}

double bench_upload(void)
{
    static const struct {
        const char *name;
        uint32_t count, min_bytes, max_bytes; /* count * max_bytes fits in the target */
    } specs[] = {
        {"10k-of-64B-to-1KiB", 10000, 64, KIB},
        {"2k-of-1-to-16KiB", 2000, KIB, 16 * KIB},
        {"100-of-64-to-512KiB", 100, 64 * KIB, 512 * KIB},
        {"4-of-16MiB", 4, 16 * MIB, 16 * MIB},
    };
    const candidate candidates[] = {
        {.heading = "vkpool",
         .adapter = &adapter_vkpool_upload,
         .driver = DRIVER_REAL,
         .config.upload = &job},
        {.heading = "VMA",
         .adapter = VMA_OR_NULL(adapter_vma_upload),
         .driver = DRIVER_REAL,
         .config.upload = &job},
        {.heading = "memcpy", .adapter = &adapter_memcpy_only, .driver = DRIVER_REAL, .config.upload = &job},
        {.heading = "barriers",
         .adapter = &adapter_vkpool_upload_with_barriers,
         .driver = DRIVER_REAL,
         .config.upload = &job},
    };
    printf("CPU time per upload, against one VMA staging buffer per upload. Both record one barrier per\n"
           "frame; \"barriers\" is vkpool's default, which records barriers around each copy.\n");

    vkpool *pool = create_configured_pool(&(adapter_config){.device = get_real_device()});
    vkpool_buffer_desc desc = {.info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                        .size = TARGET_BYTES,
                                        .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                               .access = VKPOOL_ACCESS_READBACK};
    vkpool_buffer target, scratch;
    CHECK_RESULT(vkpool_create_buffer(pool, &desc, &target));
    desc.access = VKPOOL_ACCESS_UPLOAD;
    CHECK_RESULT(vkpool_create_buffer(pool, &desc, &scratch));
    uint32_t *data = allocate_zeroed(1, TARGET_BYTES);
    for (uint32_t i = 0; i < TARGET_BYTES / sizeof *data; i++)
        data[i] = i + 1;
    batch = gpu_create_batch(get_real_gpu());
    uploaded = target.allocation.mapped;
    job =
        (upload_job){batch.commands, target.buffer, desc.info, (const char *)data, scratch.allocation.mapped};

    speed_table table = {
        .candidates = candidates, .candidate_count = COUNT_OF(candidates), .rounds = 5, .time = time_uploads};
    speed_table_start(&table, "ns per upload");
    for (uint32_t i = 0; i < COUNT_OF(specs); i++) {
        if (!is_selected(specs[i].name))
            continue;
        workload w =
            make_upload_workload(specs[i].name, specs[i].count, specs[i].min_bytes, specs[i].max_bytes);
        speed_table_add_row(&table, &w);
        workload_destroy(&w);
    }

    gpu_destroy_batch(get_real_gpu(), &batch);
    free(data);
    CHECK_RESULT(vkpool_destroy_buffer(pool, &target));
    CHECK_RESULT(vkpool_destroy_buffer(pool, &scratch));
    vkpool_destroy(pool);
    return speed_table_finish(&table);
}
