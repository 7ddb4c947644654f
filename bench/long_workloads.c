/* The long runs: programs that repeat a pattern for minutes, so that a block policy reaches its steady state.
 * EVENT_OTHER ends a frame, or a step in a program without frames. */
#include "workload.h"

constexpr uint32_t TEN_MINUTES_FRAMES = 36000; /* at 60 Hz */
constexpr uint32_t WARM_UP_DIVISOR = 10;       /* the first tenth of the frames is the warm-up */
constexpr uint8_t BUFFER_ALIGNMENT_LOG2 = 8;
constexpr uint8_t IMAGE_ALIGNMENT_LOG2 = 16;
constexpr uint32_t NO_SLOT = UINT32_MAX;
constexpr uint32_t MAX_DEFERRED_FREES = 64; /* per frame */

typedef struct program {
    workload w;
    uint32_t frame;
    /* Slots that are freed when the frame that last used them has completed. */
    uint32_t deferred[FRAMES_IN_FLIGHT][MAX_DEFERRED_FREES];
    uint32_t deferred_counts[FRAMES_IN_FLIGHT];
} program;

static uint32_t pick_uniform(program *p, uint32_t min, uint32_t max)
{
    return min + next_random_below(&p->w.random, max - min + 1);
}

static uint32_t pick_log_uniform(program *p, uint32_t min, uint32_t max)
{
    return (uint32_t)next_random_log_uniform(&p->w.random, min, max);
}

static uint32_t vary(program *p, uint32_t value)
{
    return vary_value(&p->w.random, value);
}

/* Allocates in the lowest unused slot, and returns it. */
static uint32_t create_resource(program *p, event request)
{
    uint32_t slot = 0;
    while (is_live(&p->w, slot))
        slot++;
    request.size = (uint32_t)((request.size + get_alignment(&request) - 1) & ~(get_alignment(&request) - 1));
    add_alloc(&p->w, slot, request);
    return slot;
}

static uint32_t create_buffer(program *p, uint32_t bytes, vkpool_access access)
{
    return create_resource(p, (event){.size = bytes,
                                      .kind = VKPOOL_KIND_LINEAR,
                                      .access = (uint8_t)access,
                                      .alignment_log2 = BUFFER_ALIGNMENT_LOG2});
}

static uint32_t create_image(program *p, uint32_t bytes)
{
    return create_resource(
        p, (event){.size = bytes, .kind = VKPOOL_KIND_OPTIMAL, .alignment_log2 = IMAGE_ALIGNMENT_LOG2});
}

/* This and destroy_later ignore NO_SLOT. */
static void destroy_now(program *p, uint32_t slot)
{
    if (slot != NO_SLOT)
        add_free(&p->w, slot);
}

static void destroy_later(program *p, uint32_t slot)
{
    uint32_t index = p->frame % FRAMES_IN_FLIGHT;
    if (p->deferred_counts[index] == MAX_DEFERRED_FREES)
        die("workload %s defers more than %u frees in one frame", p->w.name, MAX_DEFERRED_FREES);
    if (slot != NO_SLOT)
        p->deferred[index][p->deferred_counts[index]++] = slot;
}

static void end_frames(program *p, uint32_t frame_count)
{
    for (; frame_count; frame_count--) {
        add_other(&p->w, 0);
        uint32_t index = ++p->frame % FRAMES_IN_FLIGHT;
        for (uint32_t i = 0; i < p->deferred_counts[index]; i++)
            add_free(&p->w, p->deferred[index][i]);
        p->deferred_counts[index] = 0;
    }
}

/* ---- Steady staging ---- */

/* One frame in `interval`, on average, uploads through 0 to 3 staging buffers. */
static void add_staging(program *p, uint32_t max_bytes, uint32_t interval)
{
    max_bytes = vary(p, max_bytes);
    while (p->frame < scale_count(TEN_MINUTES_FRAMES)) {
        uint32_t count = pick_uniform(p, 1, interval) == 1 ? pick_uniform(p, 0, 3) : 0;
        for (; count; count--)
            destroy_later(p,
                          create_buffer(p, pick_log_uniform(p, 64 * KIB, max_bytes), VKPOOL_ACCESS_UPLOAD));
        end_frames(p, 1);
    }
}

static void generate_small_staging(program *p)
{
    add_staging(p, 4 * MIB, 1);
}

static void generate_large_staging(program *p)
{
    add_staging(p, 64 * MIB, 1);
}

static void generate_sparse_staging(program *p)
{
    add_staging(p, 4 * MIB, 10);
}

/* ---- Window resizing ---- */

/* Albedo, normals, material, HDR color and depth. */
static const uint32_t target_texel_bytes[] = {4, 8, 4, 8, 4};

typedef struct window {
    uint32_t width, height;
    uint32_t targets[COUNT_OF(target_texel_bytes)];
} window;

static void create_targets(program *p, window *surface)
{
    for (uint32_t i = 0; i < COUNT_OF(surface->targets); i++)
        surface->targets[i] = create_image(p, surface->width * surface->height * target_texel_bytes[i]);
}

static window create_window(program *p)
{
    window surface = {.width = vary(p, 1280)};
    surface.height = vary(p, 720);
    create_targets(p, &surface);
    return surface;
}

static void recreate_targets(program *p, window *surface, void (*destroy)(program *, uint32_t))
{
    for (uint32_t i = 0; i < COUNT_OF(surface->targets); i++)
        destroy(p, surface->targets[i]);
    create_targets(p, surface);
}

/* The window grows by a pixel in each frame. The program waits for idle and re-creates its targets. */
static void generate_growing_window(program *p)
{
    window surface = create_window(p);
    while (p->frame < scale_count(2000)) {
        end_frames(p, 1);
        surface.width++;
        surface.height++;
        recreate_targets(p, &surface, destroy_now);
    }
}

/* An editor with a loaded scene. Its window is dragged to a random size, with pauses of 1 to 20 seconds. */
static void generate_dragged_window(program *p)
{
    for (uint32_t count = vary(p, 300); count; count--)
        create_image(p, pick_log_uniform(p, 64 * KIB, 8 * MIB));
    window surface = create_window(p);
    while (p->frame < scale_count(TEN_MINUTES_FRAMES)) {
        end_frames(p, pick_log_uniform(p, 60, 1200));
        window start = surface;
        uint32_t end_width = pick_uniform(p, 800, 2560);
        uint32_t end_height = pick_uniform(p, 600, 1440);
        uint32_t duration = pick_uniform(p, 20, 120);
        for (uint32_t i = 1; i <= duration; i++) {
            surface.width = (start.width * (duration - i) + end_width * i) / duration;
            surface.height = (start.height * (duration - i) + end_height * i) / duration;
            recreate_targets(p, &surface, destroy_later);
            end_frames(p, 1);
        }
    }
}

/* A renderer creates its targets in each frame, and the driver prefers dedicated memory for them. */
static void generate_transient_targets(program *p)
{
    p->w.images_prefer_dedicated = true;
    window surface = create_window(p);
    while (p->frame < scale_count(3600)) {
        end_frames(p, 1);
        recreate_targets(p, &surface, destroy_later);
    }
}

/* ---- An image viewer ---- */

/* Shows photographs for 0.1 to 5 seconds each. It keeps the previous, current and next one with mip levels,
 * and a thumbnail of the last 200. Most photographs of an album have its camera's size; the rest are
 * cropped. */
static void generate_image_viewer(program *p)
{
    uint32_t photos[3], thumbnails[200];
    memset(photos, 0xFF, sizeof photos);
    memset(thumbnails, 0xFF, sizeof thumbnails);
    uint32_t camera_pixels = 0;
    for (uint32_t index = 0; p->frame < scale_count(TEN_MINUTES_FRAMES); index++) {
        if (!index || pick_uniform(p, 1, 40) == 1)
            camera_pixels = pick_log_uniform(p, 2'000'000, 48'000'000);
        uint32_t bytes = 4 * camera_pixels;
        if (pick_uniform(p, 1, 4) == 1)
            bytes = pick_uniform(p, bytes / 4, bytes);
        destroy_later(p, photos[index % COUNT_OF(photos)]);
        destroy_later(p, thumbnails[index % COUNT_OF(thumbnails)]);
        destroy_later(p, create_buffer(p, bytes, VKPOOL_ACCESS_UPLOAD));
        photos[index % COUNT_OF(photos)] = create_image(p, bytes + bytes / 3);
        thumbnails[index % COUNT_OF(thumbnails)] = create_image(p, 256 * KIB);
        end_frames(p, pick_log_uniform(p, 6, 300));
    }
}

/* ---- Inference without frames ---- */

static void add_weights(program *p, uint32_t total_bytes)
{
    for (uint64_t end_bytes = p->w.live_bytes + total_bytes; p->w.live_bytes < end_bytes;)
        create_buffer(p, pick_log_uniform(p, 256 * KIB, 64 * MIB), VKPOOL_ACCESS_GPU);
}

/* Three compute buffers are reallocated for the shape of each batch. */
static void generate_variable_batches(program *p)
{
    uint32_t buffers[] = {NO_SLOT, NO_SLOT, NO_SLOT};
    uint32_t max_bytes = vary(p, 320 * MIB);
    while (p->frame < scale_count(2000)) {
        for (uint32_t i = 0; i < COUNT_OF(buffers); i++) {
            destroy_now(p, buffers[i]);
            buffers[i] = create_buffer(p, pick_uniform(p, 125 * MIB, max_bytes), VKPOOL_ACCESS_GPU);
        }
        end_frames(p, 1);
    }
}

/* Each step frees a large scratch buffer and keeps a small result. A sequence ends after 40 steps. */
static void generate_scratch_steps(program *p)
{
    add_weights(p, vary(p, 400 * MIB));
    uint32_t scratch_bytes = vary(p, 500 * MIB);
    uint32_t results[40];
    while (p->frame < scale_count(2000)) {
        for (uint32_t i = 0; i < COUNT_OF(results); i++) {
            destroy_now(p, create_buffer(p, scratch_bytes, VKPOOL_ACCESS_GPU));
            results[i] = create_buffer(p, MIB, VKPOOL_ACCESS_GPU);
            end_frames(p, 1);
        }
        for (uint32_t i = 0; i < COUNT_OF(results); i++)
            destroy_now(p, results[i]);
    }
}

/* One request to a transformer whose runtime allocates each intermediate tensor, in 16-bit floats. */
static void add_transformer_request(program *p, uint32_t hidden_size)
{
    constexpr uint32_t LAYER_COUNT = 6;
    constexpr uint32_t HEAD_COUNT = 16;
    uint32_t token_count = pick_log_uniform(p, 32, 2048);
    uint32_t state_bytes = 2 * token_count * hidden_size;
    /* Query, key and value; attention scores; their projection; the feed-forward expansion. */
    const uint32_t tensor_bytes[] = {3 * state_bytes, 2 * HEAD_COUNT * token_count * token_count, state_bytes,
                                     4 * state_bytes};
    uint32_t input = create_buffer(p, state_bytes, VKPOOL_ACCESS_UPLOAD);
    uint32_t state = create_buffer(p, state_bytes, VKPOOL_ACCESS_GPU);
    for (uint32_t layer = 0; layer < LAYER_COUNT; layer++) {
        uint32_t operand = NO_SLOT;
        for (uint32_t i = 0; i < COUNT_OF(tensor_bytes); i++) {
            uint32_t result = create_buffer(p, tensor_bytes[i], VKPOOL_ACCESS_GPU);
            destroy_now(p, operand);
            operand = result;
        }
        uint32_t next_state = create_buffer(p, state_bytes, VKPOOL_ACCESS_GPU);
        destroy_now(p, operand);
        destroy_now(p, state);
        state = next_state;
    }
    destroy_now(p, create_buffer(p, state_bytes, VKPOOL_ACCESS_READBACK));
    destroy_now(p, state);
    destroy_now(p, input);
    end_frames(p, 1);
}

/* A server loads a model of 0.5 to 3 GiB, serves 100 to 500 requests, and unloads it for another. */
static void generate_model_server(program *p)
{
    while (p->frame < scale_count(2000)) {
        add_drain(&p->w);
        add_weights(p, pick_log_uniform(p, 512 * MIB, 3072 * MIB));
        uint32_t hidden_size = 256 * pick_uniform(p, 3, 16);
        for (uint32_t count = scale_count(pick_uniform(p, 100, 500)); count; count--)
            add_transformer_request(p, hidden_size);
    }
}

static const struct {
    const char *name;
    void (*generate)(program *p);
    bool has_frames;
} long_runs[] = {
    {"staging-small", generate_small_staging, true},
    {"staging-large", generate_large_staging, true},
    {"staging-sparse", generate_sparse_staging, true},
    {"window-growing", generate_growing_window, true},
    {"window-dragged", generate_dragged_window, true},
    {"transient-targets", generate_transient_targets, true},
    {"image-viewer", generate_image_viewer, true},
    {"inference-batches", generate_variable_batches, false},
    {"inference-scratch", generate_scratch_steps, false},
    {"inference-server", generate_model_server, false},
};

workload_set make_long_workloads(void)
{
    workload_set set = {};
    for (uint32_t i = 0; i < COUNT_OF(long_runs); i++) {
        if (!is_selected(long_runs[i].name))
            continue;
        program p = {.w = workload_create(long_runs[i].name)};
        long_runs[i].generate(&p);
        add_drain(&p.w);
        p.w.omits_frame_calls = !long_runs[i].has_frames;
        p.w.warm_up_frames = p.frame / WARM_UP_DIVISOR;
        set.items[set.count++] = p.w;
    }
    return set;
}
