#include "cli/draw_flags.h"

#include "format/picture/picture.h"

const struct flag draw_flags[] = {
    {0, "title", "TEXT", "the heading", flag_text, offsetof(struct draw_options, title)},
    {0},
};
