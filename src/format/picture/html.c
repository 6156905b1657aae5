#include "format/picture/picture.h"

struct error *html_write(FILE *out, const struct profile *profile,
                         const struct draw_options *options) {
    return error_new("html output is not built yet");
}
