/* Creates and destroys the fixture's device on a real driver. */
#include "support/fixture_gpu.h"

static gpu_context gpu;

static void capture_validation_message(void *, const char *id, const char *message)
{
    capture_error(id, message);
}

static void wait_for_gpu(void)
{
    CHECK(vkDeviceWaitIdle(gpu.device));
}

/* The layer reports leaked objects through the log. */
static bool destroy_gpu(void)
{
    gpu_close(&gpu);
    return true;
}

void fixture_open_gpu(gpu_fixture_desc desc)
{
    fixture_close();
    desc.gpu.on_validation = capture_validation_message;
    const char *unsupported = gpu_open(&gpu, &desc.gpu);
    if (unsupported) {
        clear_log(); /* the layer reports an unsupported feature too */
        skip_unsupported(unsupported);
    }
    fixture.gpu = &gpu;
    fixture.device = gpu.device;
    fixture.wait_for_device = wait_for_gpu;
    fixture.destroy_device = destroy_gpu;

    fixture.pool_desc = desc.pool;
    gpu_fill_pool_desc(&gpu, &fixture.pool_desc);
    fixture.pool_desc.log = capture_pool_message;
    fixture_create_pool();
}

void skip_unsupported(const char *capability)
{
    print_message("the device does not support %s\n", capability);
    fixture_close();
    skip();
}
