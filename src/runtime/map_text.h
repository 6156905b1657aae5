/* The text of a perf map: a line "START SIZE NAME" for each piece of code, in hexadecimal. */
#pragma once

#include "base/buffer.h"
#include "runtime/code_map.h"

/* All zeroes is the start of a file. */
struct map_text {
    buffer line; /* waits for its end */
    uint64_t damaged_lines;
};

/* Takes the file's next bytes, cut anywhere. */
void map_text_feed(struct map_text *text, struct code_map *map, const char *bytes, size_t size);
