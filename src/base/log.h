/* Logging: every message of the library goes through these functions. */
#ifndef VKPOOL_BASE_LOG_H
#define VKPOOL_BASE_LOG_H

#include "base/compiler.h"
#include "vkpool/vkpool.h"

#include <inttypes.h>

typedef struct vkpool_log {
    void (*callback)(void *user, vkpool_log_level level, const char *message);
    void *user;
    struct vkpool_lock *lock; /* of the pool that the callback must not call, or nullptr */
} vkpool_log;

/* If `log` or its callback is nullptr, errors go to standard error and warnings are discarded. */
VKPOOL_PRINTF(3, 4)
void vkpool_log_message(const vkpool_log *log, vkpool_log_level level, const char *format, ...);

/* The level of a message about a likely mistake that is not invalid usage: a warning, unless that would be
 * discarded. */
static inline vkpool_log_level vkpool_get_notice_level(const vkpool_log *log)
{
    return log->callback ? VKPOOL_LOG_WARNING : VKPOOL_LOG_ERROR;
}

/* The public call in progress, for error messages. */
typedef struct vkpool_call {
    const vkpool_log *log; /* may be nullptr */
    const char *function;
    const char *name; /* of the resource, ring, transfer or arena that the call is about; may be nullptr */
} vkpool_call;

/* A copy of `*call`, for the error paths of inline functions. The original's address then does not escape, so
 * a successful call never builds it. */
#define VKPOOL_COPY_CALL(call) (&(vkpool_call){(call)->log, (call)->function, (call)->name})

/* Logs "FUNCTION: MESSAGE (name "NAME")" at `level`. */
VKPOOL_PRINTF(3, 4)
void vkpool_log_call(const vkpool_call *call, vkpool_log_level level, const char *format, ...);

#define vkpool_log_call_error(call, ...) vkpool_log_call(call, VKPOOL_LOG_ERROR, __VA_ARGS__)

/* Returns true, and logs it, if the calling thread is in a callback that must not call the public `function`
 * on the pool of `log`. */
VKPOOL_COLD bool vkpool_reject_call_from_callback(const vkpool_log *log, const char *function);

/* Logs invalid usage, and evaluates to the result to return for it. The message gives the parameter and its
 * value: "desc.fit (7) is not a valid vkpool_fit". */
#define VKPOOL_REJECT(call, ...) (vkpool_log_call_error(call, __VA_ARGS__), VK_ERROR_VALIDATION_FAILED_EXT)

#endif
