/* Replaces gpus.c in a build without volk. */
#include "command.h"

uint32_t find_gpus(sim_layout gpus[MAX_GPU_COUNT])
{
    (void)gpus;
    print_warning("this program was built without volk, so it cannot enumerate the machine's GPUs");
    return 0;
}
