/* The model test: a random, legal Vulkan program on one pool, with a host copy of every resource's contents.
 *
 * An actor is the state of one application thread. It owns resources, arenas and streams. A stream is a
 * sequence of submissions with a timeline, a ring and a transfer. The accesses to a resource take effect in
 * the order of the calls, so the expected contents are updated when a command is recorded.
 *
 * The model synchronizes only what the application must. It never orders a move against an upload or a
 * readback, and a deferred free never lists their timelines: that is vkpool's use tracking. */
#ifndef TESTS_MODEL_MODEL_H
#define TESTS_MODEL_MODEL_H

#include "support/fixture.h"
#include "support/rng.h"

#include <vkpool/arena.h>
#include <vkpool/ring.h>
#include <vkpool/timeline.h>
#include <vkpool/transfer.h>

#include <inttypes.h>
#include <stdatomic.h>

constexpr uint32_t MAX_ACTORS = 3;
constexpr uint32_t STREAM_COUNT = 3;
constexpr uint32_t ARENA_COUNT = 2;
constexpr uint32_t RESOURCE_COUNT = 96;
constexpr uint32_t MAX_READBACKS = 8;
constexpr uint32_t COMMAND_BUFFER_COUNT = 2;
constexpr VkImageLayout RESTING_LAYOUT = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

typedef struct model_actor model_actor;

typedef enum stream_kind {
    STREAM_SEMAPHORE,
    STREAM_REPORTED,
    STREAM_OWN_CLOCK, /* only a transfer: its timeline has no handle */
    STREAM_FRAMES
} stream_kind;

typedef struct model_readback {
    unsigned char *data, *expected; /* null in an unused element */
    size_t bytes;
    vkpool_readback handle;
    uint64_t value;
} model_readback;

/* Invariant: reported_value <= the semaphore's value <= submitted_value < value. The uses with a value above
 * submitted_value are in `commands`, which are submitted in a random order. */
typedef struct model_stream {
    stream_kind kind;
    uint32_t index, queue_index;
    VkSemaphore semaphore; /* every stream signals one, but vkpool sees only that of STREAM_SEMAPHORE */
    vkpool_timeline timeline;
    uint64_t value, submitted_value, reported_value;

    VkCommandBuffer commands[COMMAND_BUFFER_COUNT];
    uint64_t waits[STREAM_COUNT]; /* on the actor's other streams */
    bool is_order_fixed;
    uint32_t first_command_index; /* of the command buffer that is submitted first, if is_order_fixed */

    vkpool_ring *ring;
    VkDeviceSize descriptor_range;
    bool is_in_ring_call;

    vkpool_transfer *transfer;
    VkDeviceSize max_staging_bytes;
    model_readback readbacks[MAX_READBACKS];
    bool is_in_transfer_call;
    uint32_t transfer_command_index; /* of the command buffer that was passed to that call */
} model_stream;

/* Identifies a command buffer that is being recorded. */
typedef struct command_slot {
    model_stream *stream;
    uint32_t index;
} command_slot;

typedef enum use_kind {
    USE_APPLICATION, /* a command that vkpool cannot attribute to the allocation */
    USE_TRANSFER,
    USE_MOVE,
    USE_KIND_COUNT
} use_kind;

typedef struct resource_use {
    uint64_t value; /* 0 if there was none */
    uint32_t command_index;
} resource_use;

/* The latest use of each kind on each of the actor's streams. */
typedef struct use_table {
    resource_use latest[USE_KIND_COUNT][STREAM_COUNT];
} use_table;

typedef enum resource_kind {
    RESOURCE_BUFFER,
    RESOURCE_SLICE,
    RESOURCE_IMAGE,
    RESOURCE_MEMORY,       /* a requirements-only allocation */
    RESOURCE_BOUND_BUFFER, /* application-owned */
    RESOURCE_KIND_COUNT
} resource_kind;

/* Where a resource's bytes are on the device: in `image` if it is set, else in `buffer`, else in `memory`. An
 * image's bytes are ordered by mip level, then by layer. */
typedef struct device_location {
    VkImage image;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDeviceSize offset;
    uint32_t level_count, layer_count;
} device_location;

typedef struct model_arena {
    vkpool_arena handle;
    vkpool_access access;
    uint32_t flags;
} model_arena;

typedef struct model_resource {
    resource_kind kind;
    bool is_in_call; /* a call in progress creates or copies it, so on_pressure may only free or move it */
    /* Only transfers access it, by id, so any actor may move it and its location is unknown. Its user data is
     * null. */
    bool is_transfer_only;
    vkpool_allocation allocation; /* its id is 0 while the element is unused */
    const model_arena *arena;
    device_location location;
    VkBufferCreateInfo buffer_info;
    VkExtent3D extent;
    uint32_t texel_bytes;
    sim_kind range_kind;
    uint64_t registration; /* from sim_register_range or sim_register_slice, or 0 */
    char name[32];

    unsigned char *expected;
    size_t bytes;
    use_table uses;
} model_resource;

struct model_actor {
    rng_state rng;
    uint32_t index;
    uint64_t step;
    bool is_in_pressure_callback;
    model_stream streams[STREAM_COUNT];
    model_arena arenas[ARENA_COUNT];
    model_resource resources[RESOURCE_COUNT];
};

/* Each must occur in a test, or the model has stopped covering it. */
typedef enum model_event {
    EVENT_DEVICE_CHECK,
    EVENT_HOST_CHECK,
    EVENT_UPLOAD,
    EVENT_READBACK,
    EVENT_CANCELLED_READBACK,
    EVENT_MOVE,
    EVENT_UNCOORDINATED_MOVE,
    EVENT_ROLLED_BACK_MOVE,
    EVENT_PLANNED_MOVE,
    EVENT_FREE_DURING_COPY,
    EVENT_FREE_AFTER_SEVERAL_POINTS,
    EVENT_CALLBACK,
    EVENT_PRESSURE,
    EVENT_RING_SLICE,
    EVENT_ARENA_RESET,
    EVENT_ALIAS_SET,
    EVENT_SPARSE_PAGES,
    EVENT_COUNT
} model_event;

/* The atomic fields are shared between threads. The others do not change while actors run. */
typedef struct model_state {
    uint64_t seed;
    bool is_threaded, has_faults, is_verbose;
    bool has_worker; /* the actors call vkpool_run_maintenance */
    uint32_t queue_family, actor_count;
    resource_kind main_kind;
    uint32_t fixed_percent;         /* of the resources that could be movable, those that are not */
    uint32_t transfer_only_percent; /* of the resources that are created with data */
    VkDeviceSize heap_limit_bytes;
    model_actor actors[MAX_ACTORS];
    atomic_uint pending_callback_count;
    atomic_uint event_counts[EVENT_COUNT];
} model_state;

extern model_state model;
extern thread_local model_actor *current_actor;

/* ---- checks.c ---- */

/* Prints the message with the seed, and aborts. Any thread may call it. */
[[noreturn, gnu::format(printf, 1, 2)]] void fail_model(const char *format, ...);
#define REQUIRE(condition) ((condition) ? (void)0 : fail_model("%s:%d: %s", __FILE__, __LINE__, #condition))

/* Prints a line if VKPOOL_MODEL_VERBOSE is set. */
[[gnu::format(printf, 1, 2)]] void log_step(const char *format, ...);
void count_event(model_event event);
void require_equal_bytes(const void *actual, const void *expected, size_t bytes, const char *subject);

/* Returns whether a call succeeded. It fails the model on an error that no limit or fault explains. */
bool check_result(VkResult result, const char *call);
#define SUCCEEDS(call) check_result((call), #call)
/* Repeats a call that only an injected fault can fail. Other threads may inject further faults meanwhile. */
#define RETRY(call)                                                    \
    for (uint32_t failure_count = 1; !SUCCEEDS(call); failure_count++) \
    prepare_retry(failure_count, #call)
void prepare_retry(uint32_t failure_count, const char *call);

/* The pool's log callback. An error fails the model, unless rejectable_target allows it. */
void check_pool_message(void *user, vkpool_log_level level, const char *message);
/* vkpool may reject the thread's call in progress while this points to an allocation whose id is 0. */
extern thread_local const vkpool_allocation *rejectable_target;

uint32_t choose_below(model_actor *actor, uint64_t limit);
/* Returns true with a probability of 1 / `period`. */
bool choose_one_in(model_actor *actor, uint32_t period);

/* ---- streams.c ---- */

void open_stream(model_actor *actor, model_stream *stream);
/* Submits and waits for the stream's work, and destroys its objects. It can be opened again. */
void close_stream(model_actor *actor, model_stream *stream);
/* Submits the recorded commands and advances the timeline. */
void submit_stream(model_actor *actor, model_stream *stream);
void wait_for_stream(model_actor *actor, model_stream *stream, uint64_t value);
bool has_completed(const model_stream *stream, uint64_t value);
/* Whether vkpool can know that `value` has completed. */
bool is_known_complete(const model_stream *stream, uint64_t value);

/* Returns a command buffer of a random stream that has a timeline handle. */
command_slot choose_command_slot(model_actor *actor);
VkCommandBuffer get_commands(command_slot slot);
/* Orders a new use in `slot` after the earlier uses that the application must synchronize it with. It may
 * change slot->index, and returns false if that is impossible. */
bool order_after_uses(model_actor *actor, const use_table *uses, use_kind kind, command_slot *slot);
void record_use(use_table *uses, use_kind kind, command_slot slot);
bool has_unfinished_use(const model_actor *actor, const use_table *uses, use_kind kind);

void run_submit(model_actor *actor);
void run_execute(model_actor *actor);
void run_wait(model_actor *actor);
void run_reopen_stream(model_actor *actor);

/* ---- create.c ---- */

/* Returns a live resource that no call in progress uses, or null. */
model_resource *choose_resource(model_actor *actor);
/* Sets the location, and registers the range with the device, from a new or moved allocation. */
void set_location(model_resource *resource, vkpool_allocation allocation, VkBuffer buffer, VkImage image);
void unregister_resource(model_resource *resource);

void run_create(model_actor *actor);
void run_allocate_batch(model_actor *actor);

/* ---- release.c ---- */

bool may_free_now(const model_actor *actor, const model_resource *resource);
/* Frees the resource in a random legal way. Returns false if there is none during the call in progress. */
bool release_resource(model_actor *actor, model_resource *resource);
/* Removes a resource from the model, without calling vkpool. */
void forget_resource(model_resource *resource);
/* Calls `function` after the application's uses. Returns false if host memory was exhausted. */
bool defer_call(model_actor *actor, const use_table *uses, void (*function)(void *), void *argument);

void run_release(model_actor *actor);
void run_release_many(model_actor *actor);
void run_defer_callback(model_actor *actor);

/* ---- contents.c ---- */

/* Record commands of the application, which write or compare `bytes` bytes. They copy `data`. */
void record_write(VkCommandBuffer commands, device_location location, const void *data, size_t bytes);
void record_check(VkCommandBuffer commands, device_location location, const void *data, size_t bytes,
                  const char *subject);
/* Checks the contents on the device, if the check can be ordered in `slot`. */
void check_on_device(model_actor *actor, model_resource *resource, command_slot slot);

void run_device_check(model_actor *actor);
void run_device_write(model_actor *actor);
void run_host_access(model_actor *actor);

/* ---- transfers.c and rings.c ---- */

void open_transfer(model_actor *actor, model_stream *stream);
void close_transfer(model_stream *stream);
/* Bracket a call on the transfer of `slot`, during which on_pressure may run. */
void begin_transfer_call(command_slot slot);
void end_transfer_call(command_slot slot);
void open_ring(model_actor *actor, model_stream *stream);
void flush_rings(const model_actor *actor);

void run_upload(model_actor *actor);
void run_read_back(model_actor *actor);
void run_poll_readbacks(model_actor *actor);
void run_cancel_readback(model_actor *actor);
void run_recreate_transfer(model_actor *actor);
void run_ring_slices(model_actor *actor);
void run_recreate_ring(model_actor *actor);

/* ---- The remaining operations, in moves.c, arenas.c, alias_sets.c and inspect.c ---- */

void run_defragment(model_actor *actor);
void run_roll_back(model_actor *actor);
void run_plan_moves(model_actor *actor);
void run_arena_operation(model_actor *actor);
void run_alias_set(model_actor *actor);
void run_query(model_actor *actor);
void run_inspect(model_actor *actor);
void run_maintenance(model_actor *actor);

/* ---- run.c ---- */

/* Runs `step_count` random operations of one actor on the calling thread. */
void run_steps(model_actor *actor, uint32_t step_count);
/* Runs `seed_count` seeds, or those that the environment selects. `run_actors` calls run_steps. */
void run_seeds(bool is_threaded, uint64_t seed_count, void (*run_actors)(void));

#endif
