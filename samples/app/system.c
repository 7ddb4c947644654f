/* The clock, the terminal and directories, on Win32 or POSIX. */
#define _POSIX_C_SOURCE 200809L
#include "system.h"

#ifdef _WIN32
#include <direct.h>
#include <io.h>
#include <windows.h>

double get_time_seconds(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

bool stderr_is_terminal(void)
{
    return _isatty(2) != 0;
}

void create_directory(const char *path)
{
    (void)_mkdir(path);
}
#else
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

double get_time_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool stderr_is_terminal(void)
{
    return isatty(STDERR_FILENO) != 0;
}

void create_directory(const char *path)
{
    (void)mkdir(path, 0777);
}
#endif
