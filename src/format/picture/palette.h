/* Which colour a frame gets. A palette sorts frames into swatches, each a range of colours with
 * one meaning, and a frame's name picks its shade in that range. */
#pragma once

#include "format/picture/picture.h"

typedef uint32_t color; /* 0xRRGGBB */

/* A frame this close to wholly on or off the CPU is drawn as if it were. */
#define OFF_CPU_TOLERANCE 0.05

struct swatch {
    const char *meaning; /* for the legend, or NULL */
    color from, to;
};

struct background {
    color top, bottom;
};

/* What a palette may ask about a frame. */
struct palette_frame {
    const char *name;
    enum frame_kind kind;
    enum language language;
    double off_cpu; /* the share of its weight that was not on a CPU */
};

struct palette {
    const char *name;
    const char *background;
    const struct swatch *only; /* for every frame, or NULL to ask `sort` */
    const struct swatch *(*sort)(const struct palette_frame *frame);
    bool shows_off_cpu;
};

/* A usage error, listing the choices, if there is none of that name. */
MUST_USE struct error *palette_find(const char *name, const struct palette **palette);
MUST_USE struct error *background_find(const char *name, struct background *background);

/* The user's, else the profile's, else the default. */
const struct palette *palette_choose(const struct profile *profile,
                                     const struct draw_options *options);

const struct swatch *palette_swatch(const struct palette *palette,
                                    const struct palette_frame *frame);
color swatch_color(const struct swatch *swatch, double shade);
/* From 0 to 1, by --hash, --random or the default. */
double name_shade(const char *name, const struct draw_options *options);
bool name_is_off_cpu(const char *name);

/* Of a comparison. Their shade is the size of the change. */
extern const struct swatch swatch_red, swatch_blue, swatch_unchanged;
