/* Where each call of a flame graph stands, as shares of the whole width.
 *
 * In a comparison, a call's width is the mean of its weights before and after, so that what
 * vanished is still there to see. */
#pragma once

#include "format/picture/picture.h"
#include "profile/calltree.h"

struct box {
    uint32_t call, depth;
    double start, width;
};

struct layout {
    VECTOR(struct box) boxes; /* of the calls that are wide enough, in the tree's order */
    uint32_t rows;
    double total; /* the weight that 100% stands for */
};

/* `total` counts only if it is above the tree's. `baseline_scale` brings weights before to the
 * scale of those after. */
struct layout layout_build(const struct calltree *tree, double total, double baseline_scale,
                           double narrowest);

/* Each call's weight under a marker of off-CPU time. The caller frees it. */
uint64_t *layout_off_cpu(const struct calltree *tree);
