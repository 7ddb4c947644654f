/* Formats messages and passes them to the log callback. */
#include "base/log.h"

#include "base/callback_scope.h"

#include <stdarg.h>
#include <stdio.h>

#define LOG_FORBIDDEN_CALL_FORMAT "%s: called from %s, which must not call vkpool"

/* Returns the public function that the callback called, or nullptr. */
static const char *log_run_callback(const vkpool_log *log, vkpool_log_level level, const char *message)
{
    vkpool_callback_scope scope = {};
    if (log->lock)
        vkpool_enter_callback(&scope, log->lock, "the log callback");
    scope.is_log_callback = true;
    log->callback(log->user, level, message);
    if (log->lock)
        vkpool_leave_callback(&scope);
    return scope.rejected_function;
}

void vkpool_log_message(const vkpool_log *log, vkpool_log_level level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!log || !log->callback) {
        if (level == VKPOOL_LOG_ERROR)
            (void)fprintf(stderr, "vkpool: %s\n", message);
        return;
    }
    const char *rejected_function = log_run_callback(log, level, message);
    if (rejected_function) {
        (void)snprintf(message, sizeof message, LOG_FORBIDDEN_CALL_FORMAT, rejected_function,
                       "the log callback");
        log_run_callback(log, VKPOOL_LOG_ERROR, message);
    }
}

bool vkpool_reject_call_from_callback(const vkpool_log *log, const char *function)
{
    vkpool_callback_scope *scope = vkpool_find_callback_scope(log->lock);
    if (scope && scope->is_log_callback)
        scope->rejected_function = function;
    else if (scope)
        vkpool_log_message(log, VKPOOL_LOG_ERROR, LOG_FORBIDDEN_CALL_FORMAT, function, scope->name);
    return scope;
}

void vkpool_log_call(const vkpool_call *call, vkpool_log_level level, const char *format, ...)
{
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (call->name)
        vkpool_log_message(call->log, level, "%s: %s (name \"%s\")", call->function, text, call->name);
    else
        vkpool_log_message(call->log, level, "%s: %s", call->function, text);
}
