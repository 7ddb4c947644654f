/* Opens the fixture on a real Vulkan driver, under the validation layer with its synchronization and thread
 * checks. Each warning and error of the layer is captured as an error, and so fails the test.
 *
 *     fixture_open_gpu((gpu_fixture_desc){});
 *     gpu_batch batch = gpu_begin(fixture.gpu);
 *     ... use fixture.pool, and record into batch.commands ...
 *     gpu_finish(fixture.gpu, &batch);
 *
 * The samples' common/commands.h submits and waits, common/frames.h keeps frames in flight, and
 * common/thread.h has threads. */
#ifndef TESTS_SUPPORT_FIXTURE_GPU_H
#define TESTS_SUPPORT_FIXTURE_GPU_H

#include "common/frames.h"
#include "support/fixture.h"

typedef struct gpu_fixture_desc {
    gpu_desc gpu;     /* the version, extensions and features */
    vkpool_desc pool; /* the fixture sets the device fields and log */
} gpu_fixture_desc;

/* Skips the test if the device does not support the version, an extension or a feature of desc.gpu. A missing
 * layer or driver terminates the program with an error. */
void fixture_open_gpu(gpu_fixture_desc desc);

/* Prints that the driver does not support `capability`, closes the fixture, and skips the test. */
void skip_unsupported(const char *capability);

#endif
