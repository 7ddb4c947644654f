/* The message store behind log_capture.h. A spinlock serializes the threads that log. */
#include "support/log_capture.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_flag log_lock = ATOMIC_FLAG_INIT;

static struct captured_log {
    unsigned error_count;
    char error_text[4096]; /* truncated when full */
    char last_warning[1024];
    const char *expected_text;
    unsigned expected_count;
} captured;

static void lock_log(void)
{
    while (atomic_flag_test_and_set(&log_lock)) {
    }
}

static void unlock_log(void)
{
    atomic_flag_clear(&log_lock);
}

void capture_error(const char *id, const char *message)
{
    lock_log();
    const char *expected = captured.expected_text;
    if (expected && (strstr(id, expected) || strstr(message, expected))) {
        captured.expected_count++;
    } else {
        size_t length = strlen(captured.error_text);
        snprintf(captured.error_text + length, sizeof captured.error_text - length, "%s\n", message);
        captured.error_count++;
    }
    unlock_log();
}

void capture_pool_message(void *, vkpool_log_level level, const char *message)
{
    if (level == VKPOOL_LOG_ERROR) {
        capture_error("vkpool", message);
        return;
    }
    lock_log();
    snprintf(captured.last_warning, sizeof captured.last_warning, "%s", message);
    unlock_log();
}

void clear_log(void)
{
    lock_log();
    captured = (struct captured_log){};
    unlock_log();
}

unsigned get_error_count(void)
{
    return captured.error_count;
}

const char *get_error_text(void)
{
    return captured.error_text;
}

const char *get_last_warning(void)
{
    return captured.last_warning;
}

void assert_error_logged(const char *text)
{
    if (captured.error_count != 1 || !strstr(captured.error_text, text))
        fail_msg("expected one error that contains \"%s\", got %u: %s", text, captured.error_count,
                 captured.error_text);
    captured.error_count = 0;
    captured.error_text[0] = '\0';
}

/* Returns the number of errors that matched the previous expectation. */
static unsigned replace_expectation(const char *text)
{
    lock_log();
    unsigned count = captured.expected_count;
    captured.expected_text = text;
    captured.expected_count = 0;
    unlock_log();
    return count;
}

void begin_expecting_errors(const char *text)
{
    replace_expectation(text);
}

void end_expecting_errors(void)
{
    const char *text = captured.expected_text;
    if (replace_expectation(nullptr) == 0)
        fail_msg("no error contained \"%s\"", text);
}
