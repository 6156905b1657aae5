#include "format/picture/markup.h"

#include "base/text.h"

/* Steps over one character of valid UTF-8. */
static uint32_t next_character(const char **text) {
    uint32_t code = (unsigned char)*(*text)++;
    if (code < 0x80)
        return code;
    int more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : 1;
    for (code &= 0x3f >> more; more > 0; more--)
        code = code << 6 | (*(*text)++ & 0x3f);
    return code;
}

void markup_append_printable(buffer *into, const char *printable, size_t size) {
    for (const char *end = printable + size; printable < end;) {
        size_t plain = 0;
        while (printable + plain < end && !(printable[plain] & 0x80) &&
               !strchr("<>&\"", printable[plain]))
            plain++;
        buffer_append(into, printable, plain);
        printable += plain;
        if (printable == end)
            break;
        uint32_t code = next_character(&printable);
        if (code >= 0x80)
            buffer_printf(into, "&#%u;", code);
        else
            buffer_append_text(into, code == '<'   ? "&lt;"
                                     : code == '>' ? "&gt;"
                                     : code == '&' ? "&amp;"
                                                   : "&quot;");
    }
}

void markup_append(buffer *into, const char *text) {
    AUTO_VECTOR buffer printable = {0};
    text_append_printable(&printable, text);
    markup_append_printable(into, printable.items, printable.count);
}

void markup_append_attribute(buffer *into, const char *name, const char *value) {
    if (!value)
        return;
    buffer_printf(into, " %s=\"", name);
    markup_append(into, value);
    buffer_append_char(into, '"');
}

/* Relative to the average, after Verdana and DejaVu Sans. */
static double character_width(const struct font *font, uint32_t code) {
    if (code >= 0x300 && code < 0x370) /* combining accents */
        return 0;
    if (code >= 0x1100) /* CJK and emoji are square */
        return font->is_proportional ? 1.75 : 2;
    if (!font->is_proportional)
        return 1;
    if (code >= 0x80)
        return 1.15;
    if (strchr("ijl.,' ", (int)code))
        return 0.55;
    if (strchr("frtI:;!|()[]/-", (int)code))
        return 0.72;
    if (strchr("mwMW@%<>+=&#~", (int)code))
        return 1.55;
    return code >= 'A' && code <= 'Z' ? 1.2 : 1.05;
}

double font_measure(const struct font *font, const char *printable) {
    double width = 0;
    while (*printable)
        width += character_width(font, next_character(&printable));
    return width * font->advance;
}

size_t font_fit(const struct font *font, const char *printable, double room) {
    const char *end = printable;
    for (const char *next = printable; *next; end = next) {
        room -= font->advance * character_width(font, next_character(&next));
        if (room < 0)
            break;
    }
    return end - printable;
}
