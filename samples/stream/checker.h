/* Verifies on the GPU that it reads what the CPU wrote: a compute shader computes the checksum of each
 * added slice and texture, and compares it with the CPU's. A mismatch ends the program. */
#ifndef STREAM_CHECKER_H
#define STREAM_CHECKER_H

#include "app/app.h"

typedef struct checker checker;

/* `bytes` is a multiple of 4. */
uint32_t compute_checksum(const void *data, size_t bytes);

checker *checker_create(sample_app *app);
/* Call it after the last frame. Verifies that the GPU checked everything that was added, prints the
 * counts, and destroys the checker. */
void checker_finish(checker *gpu_checker);

/* `data` is the expected contents of the slice. */
void checker_add_slice(checker *gpu_checker, const vkpool_ring_slice *slice, const void *data, size_t bytes);
/* Call it outside a render pass. `checksum` covers all levels of an R8G8B8A8_UNORM texture. */
void checker_add_texture(checker *gpu_checker, VkImageView view, uint32_t checksum);
/* Call it after the frame's draws, so that the slices are checked as late as possible. */
void checker_end_frame(checker *gpu_checker);

#endif
