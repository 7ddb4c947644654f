/* Layouts as JSON device files; docs/simulated-device.md gives the format. Link vkpool_sim_json. */
#ifndef SIM_JSON_H
#define SIM_JSON_H

#include "sim_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The layout's id is the file's base name. On failure `*out` is unchanged, and `error` receives the path and
 * the cause. */
bool sim_layout_load(const char *path, sim_layout *out, char *error, size_t error_bytes);

/* Overwrites the file at `path`, unless sim_layout_check rejects `layout`. */
bool sim_layout_save(const char *path, const sim_layout *layout, char *error, size_t error_bytes);

#ifdef __cplusplus
}
#endif

#endif
