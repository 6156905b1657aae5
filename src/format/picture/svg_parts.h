/* What the parts of the SVG writer share. */
#pragma once

#include "format/picture/layout.h"
#include "format/picture/markup.h"
#include "format/picture/overrides.h"
#include "profile/change.h"

#define SVG_MARGIN 10

struct svg {
    FILE *out;
    const struct calltree *tree;
    struct draw_options options; /* with the defaults filled in */
    struct layout layout;
    struct font font;
    double units_per_weight;

    const struct palette *palette;
    uint64_t *off_cpu; /* by call, if the palette shows it */
    struct palette_map palette_map;
    struct attribute_map attributes;
    struct comparison comparison;
    double largest_change[2]; /* by enum change_scope */
};

enum change_scope { CHANGE_TOTAL, CHANGE_SELF };

const struct swatch *svg_swatch(const struct svg *svg, const struct box *box);

/* Appends the title, the summary and the legend, and returns their height. */
double svg_append_heading(buffer *into, const struct svg *svg);
/* Writes the frames, in rows from `top` down. */
void svg_write_frames(struct svg *svg, double top);
/* From a frame's top to its label's baseline. */
double svg_baseline(const struct svg *svg);
