/* Lines come out sorted by the bytes of their stacks, without ever being held together. That is
 * not the tree's order: "a!x" sorts between "a" and "a;b". So each call is two entries among its
 * siblings, one for its own line and one for all the lines below it. */
#include "format/folded.h"
#include "profile/calltree.h"
#include "profile/change.h"
#include "profile/weight.h"

struct entry {
    const char *text; /* the label, with a semicolon after it for the lines below */
    uint32_t call;
    uint32_t prefix_length; /* of the line before the text */
    bool is_below;
};

struct writer {
    FILE *out;
    struct calltree *tree;
    struct arena storage;
    const char **texts; /* two for each label */
    VECTOR(struct entry) waiting;
    buffer line;
    double scale; /* of baselines */
    uint64_t baseline_sum, scaled_sum;
};

static void spell_labels(struct writer *writer, bool raw_names) {
    const struct calltree *tree = writer->tree;
    writer->texts = xcalloc(tree->labels.count * 2, sizeof(*writer->texts));
    AUTO_VECTOR buffer text = {0};
    for (uint32_t id = 0; id < tree->labels.count; id++) {
        const char *name = calltree_label_name(tree, id);
        buffer_truncate(&text, 0);
        if (!raw_names && (text_starts_with(name, "# ") || text_starts_with(name, "##")))
            buffer_printf(&text, "\\x%02x", *name++); /* or the line would be a comment */
        (raw_names ? buffer_append_text : text_append_printable)(&text, name);
        for (char *at = text.items; (at = strchr(at, ';'));)
            *at = ':';
        buffer_append_text(&text, frame_kind_suffix(tree->labels.items[id].kind));
        writer->texts[id * 2] = arena_copy_text(&writer->storage, text.items, text.count);
        buffer_append_char(&text, ';');
        writer->texts[id * 2 + 1] = arena_copy_text(&writer->storage, text.items, text.count);
    }
}

static int compare_last_first(const void *left, const void *right) {
    return strcmp(((const struct entry *)right)->text, ((const struct entry *)left)->text);
}

static void push_children(struct writer *writer, uint32_t parent) {
    const struct calltree *tree = writer->tree;
    CALLTREE_EACH_CHILD(child, tree, parent) {
        const char **texts = &writer->texts[tree->calls.items[child].label * 2];
        uint32_t length = writer->line.count;
        if (calltree_self(tree, child) || calltree_baseline_self(tree, child))
            vector_push(&writer->waiting, (struct entry){texts[0], child, length, false});
        if (tree->calls.items[child].end > child + 1)
            vector_push(&writer->waiting, (struct entry){texts[1], child, length, true});
    }
}

/* Two counts are read as they stand, so normalising is done here. Rounding the running sum keeps
 * the total exact. */
static uint64_t scale_baseline(struct writer *writer, uint64_t baseline) {
    if (writer->scale == 1)
        return baseline;
    uint64_t before = writer->scaled_sum;
    writer->baseline_sum += baseline;
    writer->scaled_sum = (uint64_t)((double)writer->baseline_sum * writer->scale + 0.5);
    return writer->scaled_sum - before;
}

static void write_line(struct writer *writer, uint64_t baseline, uint64_t weight) {
    const struct profile *profile = writer->tree->profile;
    buffer *line = &writer->line;
    if (profile->has_baseline) {
        buffer_append_char(line, ' ');
        buffer_append_text(line,
                           weight_plain(scale_baseline(writer, baseline), profile->decimals).text);
    }
    buffer_append_char(line, ' ');
    buffer_append_text(line, weight_plain(weight, profile->decimals).text);
    buffer_append_char(line, '\n');
    fwrite(line->items, 1, line->count, writer->out);
}

/* Takes the next entry, and any that escaping made equal to it. */
static void write_next(struct writer *writer, struct entry first) {
    AUTO_VECTOR VECTOR(uint32_t) others = {0};
    while (writer->waiting.count &&
           vector_last(&writer->waiting)->prefix_length == first.prefix_length &&
           compare_last_first(vector_last(&writer->waiting), &first) == 0)
        vector_push(&others, writer->waiting.items[--writer->waiting.count].call);
    writer->line.count = first.prefix_length;
    buffer_append_text(&writer->line, first.text);

    size_t floor = writer->waiting.count;
    uint64_t baseline = 0, weight = 0;
    for (size_t at = 0; at <= others.count; at++) {
        uint32_t call = at ? others.items[at - 1] : first.call;
        if (first.is_below) {
            push_children(writer, call);
        } else {
            baseline += calltree_baseline_self(writer->tree, call);
            weight += calltree_self(writer->tree, call);
        }
    }
    if (baseline || weight)
        write_line(writer, baseline, weight);
    if (writer->waiting.count > floor + 1)
        qsort(writer->waiting.items + floor, writer->waiting.count - floor, sizeof(struct entry),
              compare_last_first);
}

void folded_write(FILE *out, const struct profile *profile, bool raw_names) {
    struct writer writer = {.out = out, .tree = calltree_build(profile, CALLTREE_MERGED)};
    writer.scale = comparison_of(profile).scale;
    spell_labels(&writer, raw_names);
    write_next(&writer, (struct entry){.text = ""});
    write_next(&writer, (struct entry){.text = "", .is_below = true});
    while (writer.waiting.count)
        write_next(&writer, writer.waiting.items[--writer.waiting.count]);
    calltree_free(writer.tree);
    arena_free(&writer.storage);
    free(writer.texts);
    vector_free(&writer.waiting);
    vector_free(&writer.line);
}
