/* Writes a memory history as a self-contained HTML report. */
#ifndef TOOL_HTML_REPORT_H
#define TOOL_HTML_REPORT_H

#include "history.h"

/* Exits if `path` is a non-empty file other than an HTML report, so that a mistyped option destroys no data.
 */
void html_report_check_path(const char *path);
/* Exits if `path` cannot be written. */
void html_report_write(const char *path, const memory_history *history);

#endif
