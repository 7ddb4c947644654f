/* Captures the messages of the pool and of the validation layer. An error that no test consumes fails the
 * test when the fixture closes. Any thread may log; only the main thread may call the other functions. */
#ifndef TESTS_SUPPORT_LOG_CAPTURE_H
#define TESTS_SUPPORT_LOG_CAPTURE_H

#include "support/test.h"

#include <vkpool/vkpool.h>

/* A vkpool_desc::log callback. It ignores `user`. */
void capture_pool_message(void *user, vkpool_log_level level, const char *message);
/* Records an error. `id` identifies its source: "vkpool", or the message id of the validation layer. */
void capture_error(const char *id, const char *message);

/* Discards all messages and any expectation. */
void clear_log(void);
/* The errors that are not consumed yet: their number, and their text with a newline after each. */
unsigned get_error_count(void);
const char *get_error_text(void);
/* The most recent warning, or an empty string. */
const char *get_last_warning(void);

/* Asserts that exactly one error was logged and that it contains `text`, and consumes it. */
void assert_error_logged(const char *text);

/* Asserts that `call` fails with VK_ERROR_VALIDATION_FAILED_EXT and logs one error that contains `text`. */
#define assert_invalid_usage(call, text)                          \
    do {                                                          \
        assert_int_equal((call), VK_ERROR_VALIDATION_FAILED_EXT); \
        assert_error_logged(text);                                \
    } while (0)

/* Between these two calls, every error whose id or message contains `text` is consumed. The second call
 * asserts that there was at least one. Use them where the number of messages is unspecified. */
void begin_expecting_errors(const char *text);
void end_expecting_errors(void);

#endif
