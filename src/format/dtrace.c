/* DTrace aggregations, and the like from BCC tools run without -f: a line for each frame, leaf
 * first, then a line with the count. */
#include "format/perf_line.h"
#include "format/reader.h"

/* DTrace puts other keys, such as execname, at this depth, and frames much further in. */
#define KEY_INDENT 2

struct entry {
    VECTOR(uint32_t) keys, frames;
};

static void entry_free(struct entry *entry) {
    vector_free(&entry->keys);
    vector_free(&entry->frames);
}

/* "CPU ID FUNCTION:NAME", the line under it ("0 64091 :tick-60s"), and what the tools say first. */
static bool is_banner(struct span line) {
    struct span rest = line, first = span_take_word(&rest), second = span_take_word(&rest);
    uint64_t number;
    return span_is(first, "dtrace:") || span_is(first, "^C") || span_starts_with(first, "#") ||
           span_find(line, "Ctrl-C") || (span_is(first, "CPU") && span_is(second, "ID")) ||
           (span_to_integer(first, &number) && span_to_integer(second, &number) &&
            span_find(rest, ":"));
}

static void add_line(struct profile *profile, struct entry *entry, struct span line,
                     size_t indent) {
    if (span_starts_with(line, "-  ") && span_ends_with(line, ")")) { /* BCC: "-   name (pid)" */
        span_take_word(&line);
        span_take_last_word(&line);
        vector_push(&entry->keys, reading_frame(profile, line));
    } else if (indent <= KEY_INDENT && !span_find(line, "`") && !span_starts_with(line, "0x")) {
        vector_push(&entry->keys, reading_frame(profile, line));
    } else if (!span_is(line, "--")) {
        span_take_offset(&line);
        vector_push(&entry->frames, reading_frame(profile, line));
    }
}

static uint32_t take_node(struct profile *profile, struct entry *entry) {
    uint32_t node = ROOT_NODE;
    VECTOR_EACH(key, &entry->keys)
        node = profile_node(profile, node, *key);
    entry->keys.count = 0;
    while (entry->frames.count)
        node = profile_node(profile, node, entry->frames.items[--entry->frames.count]);
    return node;
}

struct error *dtrace_read(struct reading *reading) {
    CLEANUP(entry_free) struct entry entry = {0};
    for (struct span raw; input_line(reading->input, &raw);) {
        struct span line = span_trimmed(raw);
        uint64_t weight;
        if (!span_length(line) || is_banner(line))
            continue;
        if (span_to_integer(line, &weight))
            TRY(reading_add(reading, 0, take_node(reading->profile, &entry), weight, 0));
        else if (line.start == raw.start)
            input_reject_line(reading->input, "is neither an indented frame nor a count");
        else
            add_line(reading->profile, &entry, line,
                     *raw.start == '\t' ? 8 : line.start - raw.start);
        if (entry.keys.count + entry.frames.count > MAX_STACK_DEPTH)
            return input_too_deep(reading->input);
    }
    if (entry.keys.count || entry.frames.count)
        input_reject_line(reading->input, "ends a stack that has no count");
    return NULL;
}
