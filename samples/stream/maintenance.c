#include "maintenance.h"

#include "common/fail.h"
#include "common/thread.h"

#include <stdlib.h>

struct maintenance {
    vkpool *pool;
    thread *worker;
    monitor *lock; /* protects the two flags */
    bool is_requested, is_stopping;
};

static void run_maintenance(void *argument)
{
    maintenance *self = argument;
    for (;;) {
        monitor_lock(self->lock);
        while (!self->is_requested && !self->is_stopping)
            monitor_wait(self->lock);
        bool is_stopping = self->is_stopping;
        self->is_requested = false;
        monitor_unlock(self->lock);
        if (is_stopping)
            return;
        CHECK(vkpool_run_maintenance(self->pool));
    }
}

static void set_flag_and_wake(maintenance *self, bool *flag)
{
    monitor_lock(self->lock);
    *flag = true;
    monitor_wake_all(self->lock);
    monitor_unlock(self->lock);
}

maintenance *maintenance_start(vkpool *pool)
{
    maintenance *self = allocate_zeroed(1, sizeof *self);
    *self = (maintenance){.pool = pool, .lock = monitor_create(), .is_requested = true};
    self->worker = thread_start(run_maintenance, self);
    return self;
}

void maintenance_request(maintenance *self)
{
    set_flag_and_wake(self, &self->is_requested);
}

void maintenance_stop(maintenance *self)
{
    set_flag_and_wake(self, &self->is_stopping);
    thread_join(self->worker);
    monitor_destroy(self->lock);
    free(self);
}
