#include "format/picture/layout.h"

#include "format/picture/palette.h"

struct open_call {
    uint32_t end;
    double next_start;
};

static double extent(const struct calltree *tree, uint32_t call, double baseline_scale) {
    double after = (double)tree->calls.items[call].total;
    return tree->baselines ? (after + (double)tree->baselines[call] * baseline_scale) / 2 : after;
}

struct layout layout_build(const struct calltree *tree, double total, double baseline_scale,
                           double narrowest) {
    const struct call *calls = tree->calls.items;
    struct layout layout = {.total = MAX(total, (double)calls[0].total), .rows = 1};
    double whole = MAX(total, extent(tree, 0, baseline_scale));
    vector_push(&layout.boxes, (struct box){.width = 1});

    AUTO_VECTOR VECTOR(struct open_call) path = {0};
    vector_push(&path, (struct open_call){.end = calls[0].end});
    for (uint32_t call = 1; call < calls[0].end;) {
        while (vector_last(&path)->end <= call)
            path.count--;
        struct box box = {call, path.count, vector_last(&path)->next_start,
                          extent(tree, call, baseline_scale) / whole};
        if (tree->starts.count && !tree->baselines)
            box.start = (double)tree->starts.items[call] / whole;
        vector_last(&path)->next_start += box.width;
        if (!(box.width > 0) || box.width < narrowest) {
            call = calls[call].end;
            continue;
        }
        vector_push(&layout.boxes, box);
        layout.rows = MAX(layout.rows, box.depth + 1);
        vector_push(&path, (struct open_call){calls[call].end, box.start});
        call++;
    }
    return layout;
}

uint64_t *layout_off_cpu(const struct calltree *tree) {
    const struct call *calls = tree->calls.items;
    uint64_t *off_cpu = xcalloc(tree->calls.count, sizeof(*off_cpu));
    /* In a reversed tree the marker comes first, and the stack stands on it. */
    for (uint32_t call = 0, marked_until = 0; call < tree->calls.count; call++) {
        if (call >= marked_until && name_is_off_cpu(calltree_label_name(tree, calls[call].label)))
            marked_until = calls[call].end;
        if (call < marked_until)
            off_cpu[call] = calls[call].total;
    }
    for (uint32_t call = tree->calls.count; call-- > 0;) {
        if (off_cpu[call])
            continue;
        CALLTREE_EACH_CHILD(child, tree, call)
            off_cpu[call] += off_cpu[child];
    }
    return off_cpu;
}
