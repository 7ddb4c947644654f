/* A set of byte ranges that may overlap, searched in logarithmic time. */
#ifndef SIM_SPANS_H
#define SIM_SPANS_H

#include <stdint.h>

typedef struct sim_span {
    uint64_t begin, end;
    uint64_t id;      /* unique; it breaks ties, and its hash balances the tree */
    uint64_t max_end; /* of the subtree */
    struct sim_span *left, *right;
} sim_span;

void sim_spans_insert(sim_span **root, sim_span *span);
void sim_spans_remove(sim_span **root, const sim_span *span);
/* Returns any span that intersects [begin, end), or nullptr. */
const sim_span *sim_spans_find(const sim_span *root, uint64_t begin, uint64_t end);

#endif
