/* The operating system functions that the samples need. */
#ifndef APP_SYSTEM_H
#define APP_SYSTEM_H

double get_time_seconds(void); /* monotonic */
bool stderr_is_terminal(void);
void create_directory(const char *path); /* errors appear when a file is written there */

#endif
