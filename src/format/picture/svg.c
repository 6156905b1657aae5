#include "format/picture/picture.h"

struct error *svg_write(FILE *out, const struct profile *profile,
                        const struct draw_options *options) {
    return error_new("svg output is not built yet");
}
