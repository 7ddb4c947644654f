/* A thread that runs vkpool's maintenance once a frame, so that the render thread rarely waits for the driver
 * to allocate or free memory. */
#ifndef STREAM_MAINTENANCE_H
#define STREAM_MAINTENANCE_H

#include <vkpool/vkpool.h>

typedef struct maintenance maintenance;

maintenance *maintenance_start(vkpool *pool);
/* Wakes the thread, and returns without waiting for it. */
void maintenance_request(maintenance *self);
void maintenance_stop(maintenance *self);

#endif
