/* The maps that bpftrace prints. An entry is "@name[KEY, KEY]: VALUE", and a key that is a stack
 * has a line for each frame, leaf first:
 *
 *     @[
 *         vfs_read+12
 *     , bash]: 3
 */
#include "format/perf_line.h"
#include "format/reader.h"

struct stack_key {
    size_t first, end; /* in the entry's frames */
    bool is_kernel;
};

struct entry {
    bool is_open, is_wanted, is_in_stack;
    uint32_t node; /* of the keys that are not stacks, which come first whatever their place */
    VECTOR(string_id) frames;
    VECTOR(struct stack_key) stacks;
};

static void entry_free(struct entry *entry) {
    vector_free(&entry->frames);
    vector_free(&entry->stacks);
}

/* The output does not say which stack is the kernel's, but those start in few places. */
static bool is_kernel_entry(const char *name) {
    static const char *const prefixes[] = {
        "entry_SYSCALL",
        "entry_SYSENTER",
        "asm_sysvec_",
        "asm_exc_",
        "asm_common_interrupt",
        "ret_from_fork",
        "secondary_startup_64",
        "common_startup_64",
        "el0t_64_",
        "el0_sync",
        "0xffff",
    };
    for (size_t at = 0; at < ARRAY_LENGTH(prefixes); at++) {
        if (text_starts_with(name, prefixes[at]))
            return true;
    }
    return false;
}

static void add_frame(struct profile *profile, struct entry *entry, struct span raw) {
    struct span name = span_trimmed(raw);
    struct perf_frame frame;
    if (*raw.start == '\t' && perf_parse_frame(name, false, &frame) && span_length(frame.symbol))
        name = frame.symbol; /* ustack(perf) */
    span_take_offset(&name);
    if (!entry->is_in_stack)
        vector_push(&entry->stacks, (struct stack_key){entry->frames.count});
    entry->is_in_stack = true;
    string_id id = string_pool_add_bytes(&profile->strings, name.start, span_length(name));
    vector_push(&entry->frames, id);
    vector_last(&entry->stacks)->end = entry->frames.count;
    vector_last(&entry->stacks)->is_kernel = is_kernel_entry(profile_text(profile, id));
}

static void add_plain_keys(struct profile *profile, struct entry *entry, struct span keys) {
    entry->is_in_stack = false;
    while (span_length(keys)) {
        const char *comma = span_find(keys, ", ") ?: keys.end - span_ends_with(keys, ",");
        struct span key = span_trimmed((struct span){keys.start, comma});
        if (span_length(key))
            entry->node = profile_node(profile, entry->node, reading_frame(profile, key));
        keys.start = comma + (comma < keys.end);
    }
}

/* Keys are usually written kstack, ustack, so later stacks are further out. */
static uint32_t entry_node(struct profile *profile, const struct entry *entry) {
    uint32_t node = entry->node;
    for (int kernel = 0; kernel <= 1; kernel++) {
        for (size_t at = entry->stacks.count; at > 0; at--) {
            struct stack_key stack = entry->stacks.items[at - 1];
            while (stack.is_kernel == kernel && stack.end > stack.first) {
                struct frame frame = {.name = entry->frames.items[--stack.end],
                                      .kind = kernel ? FRAME_KERNEL : FRAME_USER};
                node = profile_node(profile, node, profile_frame(profile, &frame));
            }
        }
    }
    return node;
}

/* A line at the margin: it opens an entry, goes on to its next keys, or closes it. */
static struct error *read_keys(struct reading *reading, struct entry *entry, struct span line) {
    const char *bracket = span_starts_with(line, "@") ? span_find(line, "[") : NULL;
    if (bracket) {
        if (entry->is_open)
            input_reject_line(reading->input, "follows an entry that has no count");
        entry->frames.count = entry->stacks.count = 0;
        entry->node = ROOT_NODE;
        entry->is_open = true;
        entry->is_wanted = reading_wants_event(reading, (struct span){line.start, bracket});
        line.start = bracket + 1;
    } else if (!entry->is_open) {
        if (!span_starts_with(line, "Attach") && !span_is(line, "^C") && *line.start != '#')
            input_reject_line(reading->input, "is not part of a map of stacks");
        return NULL;
    }
    struct span keys = line, value = span_take_last_word(&keys);
    uint64_t weight;
    if (!span_ends_with(keys, "]:") || !span_to_integer(value, &weight)) {
        add_plain_keys(reading->profile, entry, line);
        return NULL;
    }
    add_plain_keys(reading->profile, entry, (struct span){keys.start, keys.end - 2});
    entry->is_open = false;
    return entry->is_wanted
               ? reading_add(reading, 0, entry_node(reading->profile, entry), weight, 0)
               : NULL;
}

struct error *bpftrace_read(struct reading *reading) {
    CLEANUP(entry_free) struct entry entry = {0};
    for (struct span line; input_line(reading->input, &line);) {
        if (!span_length(line))
            continue;
        if (entry.is_open && is_blank(*line.start))
            add_frame(reading->profile, &entry, line);
        else
            TRY(read_keys(reading, &entry, line));
        if (entry.frames.count > MAX_STACK_DEPTH)
            return input_too_deep(reading->input);
    }
    if (entry.is_open)
        input_reject_line(reading->input, "ends an entry that has no count");
    return NULL;
}
