/* The kinds of line in the output of perf script, whatever fields it was asked for. */
#pragma once

#include "format/input.h"

/* "java 24636/25607 [000] 4794564.109216: 104345 cycles: REST". What is absent is empty or 0. */
struct perf_header {
    struct span command, event, rest;
    uint32_t pid, tid, cpu_plus_one;
    uint64_t time_ns, period;
    bool has_time;
};

/* "7f1e2162ad6f symbol+0x1f (module)" */
struct perf_frame {
    struct span address, symbol, module;
    struct span offset; /* "+0x1f" */
};

/* Lines are trimmed. `is_expected` also admits headers that have neither a time nor an event. */
bool perf_parse_header(struct span line, bool is_expected, struct perf_header *header);
/* `last_parenthesis` takes the module to start at the last " (", as stackcollapse-perf.pl does. */
bool perf_parse_frame(struct span line, bool last_parenthesis, struct perf_frame *frame);
/* A frame with a module, which no other format could be taken for. */
bool perf_looks_like_frame(struct span line);

static inline bool is_hex_digit(char character) {
    return is_digit(character) || (character >= 'a' && character <= 'f');
}

static inline struct span span_leading_hex(struct span span) {
    const char *end = span.start;
    while (end < span.end && is_hex_digit(*end))
        end++;
    return (struct span){span.start, end};
}

/* Removes "+0x1f" or "+31" from the end of a symbol, and returns it. */
struct span span_take_offset(struct span *symbol);
