#include "symbolize/dwarf/outline.h"

#include <dwarf.h>

enum { DEEPEST = 4096 };

static bool is_scope(uint32_t tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

static void read_outline(struct outline *outline, const struct unit *unit) {
    bool opens_scope[DEEPEST];
    size_t depth = 0;
    int32_t current = -1;
    uint32_t last_function = 0;
    struct walker walker = {unit, unit->root};
    for (struct entry entry; depth < DEEPEST && walker_next(&walker, DW_TAG_subprogram, &entry);) {
        uint32_t offset = entry.offset - unit->start;
        if (entry.tag == DW_TAG_subprogram)
            last_function = offset;
        if (entry.decoded)
            entry_ranges(unit, &entry, &outline->functions, offset);
        if (entry.has_children) {
            opens_scope[depth++] = is_scope(entry.tag);
            if (is_scope(entry.tag)) {
                vector_push(&outline->scopes, (struct scope){offset, UINT32_MAX, current});
                current = outline->scopes.count - 1;
            }
        } else if (!entry.tag) {
            if (depth <= 1)
                break;
            if (!opens_scope[--depth])
                continue;
            struct scope *scope = &outline->scopes.items[current];
            scope->end = offset;
            if (last_function <= scope->start)
                outline->scopes.count = current; /* Only scopes with functions are asked for. */
            current = scope->parent;
        }
    }
    range_index_sort(&outline->functions);
    section_release(unit->file->sections[DEBUG_INFO], unit->start, unit->end - unit->start);
}

const struct outline *outline_of(struct intmap *outlines, const struct unit *unit) {
    struct outline *outline = intmap_get(outlines, (uintptr_t)unit);
    if (!outline) {
        outline = NEW(struct outline);
        read_outline(outline, unit);
        intmap_put(outlines, (uintptr_t)unit, outline);
    }
    return outline;
}

void outlines_free(struct intmap *outlines) {
    INTMAP_EACH(entry, outlines) {
        struct outline *outline = entry->value;
        vector_free(&outline->functions);
        vector_free(&outline->scopes);
        free(outline);
    }
    intmap_free(outlines);
}

struct entry_place outline_scope(const struct outline *outline, struct entry_place entry) {
    const struct scope *scopes = outline->scopes.items;
    uint64_t offset = entry.offset - entry.unit->start;
    size_t low = 0, high = outline->scopes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (scopes[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    int32_t index = (int32_t)low - 1;
    while (index >= 0 && scopes[index].end <= offset)
        index = scopes[index].parent;
    return index < 0 ? (struct entry_place){0}
                     : (struct entry_place){entry.unit, entry.unit->start + scopes[index].start};
}
