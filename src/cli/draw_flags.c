#include "cli/draw_flags.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "format/picture/palette.h"

#define LARGEST_MEASURE 1000000
#define NARROWEST_PICTURE 40

static bool read_number(const char *text, const char *ending, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && strcmp(end, ending) == 0 && isfinite(*number) && *number >= 0;
}

static struct error *parse_amount(void *field, const char *value) {
    double *amount = field;
    return read_number(value, "", amount) && *amount > 0 ? NULL
                                                         : error_usage("expected a number above 0");
}

static struct error *parse_font_measure(void *field, const char *value) {
    TRY(parse_amount(field, value));
    return *(double *)field <= 1000 ? NULL : error_usage("expected at most 1000");
}

static struct error *parse_pixels(void *field, const char *value) {
    TRY(flag_count(field, value));
    return *(uint64_t *)field <= LARGEST_MEASURE
               ? NULL
               : error_usage("expected at most %d pixels", LARGEST_MEASURE);
}

static struct error *parse_width(void *field, const char *value) {
    TRY(parse_pixels(field, value));
    return *(uint64_t *)field >= NARROWEST_PICTURE
               ? NULL
               : error_usage("expected at least %d pixels", NARROWEST_PICTURE);
}

static struct error *parse_min_width(void *field, const char *value) {
    struct min_width *width = field;
    width->is_given = true;
    width->is_percent = strchr(value, '%') != NULL;
    return read_number(value, width->is_percent ? "%" : "", &width->value)
               ? NULL
               : error_usage("expected pixels or a share, as in 0.5 or 1%%");
}

static struct error *parse_palette(void *field, const char *value) {
    TRY(palette_find(value, &(const struct palette *){NULL}));
    return flag_text(field, value);
}

static struct error *parse_background(void *field, const char *value) {
    TRY(background_find(value, &(struct background){0}));
    return flag_text(field, value);
}

/* The picture is written in ASCII, which is valid in every encoding but the wide ones. */
static struct error *parse_encoding(void *field, const char *value) {
    bool is_valid = isalpha((unsigned char)*value) && !strcasestr(value, "UTF-16") &&
                    !strcasestr(value, "UTF-32") && !strcasestr(value, "UCS");
    for (const char *at = value; *at; at++)
        is_valid &= isalnum((unsigned char)*at) || strchr("._-", *at);
    return is_valid ? flag_text(field, value)
                    : error_usage("expected an encoding that extends ASCII, such as ISO-8859-1");
}

/* A missing file should not come to light only after a long recording. */
static struct error *parse_readable_path(void *field, const char *value) {
    return access(value, R_OK) == 0 ? flag_text(field, value)
                                    : error_system(errno, "cannot read %s", value);
}

static struct error *parse_change(void *field, const char *value) {
    *(bool *)field = strcmp(value, "self") == 0;
    return *(bool *)field || strcmp(value, "total") == 0 ? NULL
                                                         : error_usage("expected total or self");
}

#define AT(field) offsetof(struct draw_options, field)

const struct flag draw_flags[] = {
    {0, "title", "TEXT", "the heading", flag_text, AT(title)},
    {0, "subtitle", "TEXT", "a line under it", flag_text, AT(subtitle)},
    {0, "inverted", NULL, "hang stacks from the top, as icicles", flag_switch, AT(inverted)},
    {0, "reverse", NULL, "merge stacks from the leaf", flag_switch, AT(reverse)},
    {0, "flamechart", NULL, "keep stacks in time order", flag_switch, AT(flame_chart)},
    {0, "colors", "PALETTE", "code (default), wall, hot, mem, io, java, js, red...", parse_palette,
     AT(palette)},
    {0, "bgcolors", "COLOR", "yellow, blue, green, grey or #rrggbb", parse_background,
     AT(background)},
    {0, "hash", NULL, "give names that begin alike a like shade", flag_switch, AT(hash)},
    {0, "random", NULL, "pick shades at random", flag_switch, AT(random)},
    {0, "cp", NULL, "keep each name's colour in ./palette.map", flag_switch,
     AT(consistent_palette)},
    {0, "change", "total|self", "which change colours a comparison (total)", parse_change,
     AT(colors_self_change)},
    {0, "negate", NULL, "swap red and blue in a comparison", flag_switch, AT(negate)},
    {0, "width", "PIXELS", "of the picture (1200, or the browser's)", parse_width, AT(width)},
    {0, "height", "PIXELS", "of each frame (16)", parse_pixels, AT(frame_height)},
    {0, "minwidth", "PIXELS|N%", "leave out narrower frames (0.1)", parse_min_width, AT(min_width)},
    {0, "fonttype", "FONT", "the font family (Verdana)", flag_text, AT(font_type)},
    {0, "fontsize", "PIXELS", "its size (12)", parse_font_measure, AT(font_size)},
    {0, "fontwidth", "RATIO", "a character's width over that size (0.59)", parse_font_measure,
     AT(font_width)},
    {0, "countname", "TEXT", "what weights count (the profile's unit)", flag_text, AT(count_name)},
    {0, "nametype", "TEXT", "what names are (Function:)", flag_text, AT(name_type)},
    {0, "total", "N", "the weight that fills the width", parse_amount, AT(total)},
    {0, "factor", "N", "multiply the weights shown", parse_amount, AT(factor)},
    {0, "nameattr", "FILE", "links and attributes by name", parse_readable_path,
     AT(name_attributes)},
    {0, "notes", "TEXT", "a comment in the SVG's source", flag_text, AT(notes)},
    {0, "encoding", "NAME", "the SVG's encoding (UTF-8)", parse_encoding, AT(encoding)},
    {0},
};
