/* Text in XML and HTML, and how much room it takes. */
#pragma once

#include "base/buffer.h"

/* Appends any bytes as character data or as the inside of a quoted attribute. What it appends is
 * ASCII, and so right in whichever encoding the document declares. */
void markup_append(buffer *into, const char *text);
/* The same for the first `size` bytes of text that is printable already. */
void markup_append_printable(buffer *into, const char *printable, size_t size);
/* Appends ` name="value"`, or nothing if the value is NULL. */
void markup_append_attribute(buffer *into, const char *name, const char *value);

struct font {
    double advance; /* of an average character, in pixels */
    bool is_proportional;
};

/* Estimates for printable text. The second gives the bytes of the whole characters that fit. */
double font_measure(const struct font *font, const char *printable);
size_t font_fit(const struct font *font, const char *printable, double room);
