#include "symbolize/dwarf/split.h"

#include <dwarf.h>

#include "symbolize/dwarf/entry.h"

enum { MOST_COLUMNS = 16, MOST_PROBES = 4096 };

/* What is wanted of a candidate file, and what it gave. */
struct match {
    struct split_files *files;
    const struct unit *skeleton;
    struct unit *found;
};

static struct dwarf_file *open_split(struct elf_file *elf, const struct unit *skeleton) {
    struct dwarf_file *file = dwarf_file_new(elf, ".dwo", skeleton->file->damaged);
    file->skeleton = skeleton;
    return file;
}

/* Takes `split`. Type units may come before the one that is wanted. */
static bool take_if_matching(struct match *match, struct dwarf_file *split) {
    AUTO(dwarf_file_free) struct dwarf_file *file = split;
    uint64_t start = file->bases[DEBUG_INFO];
    for (struct unit unit; unit_end(file, start) && unit_peek(file, start, &unit);
         start = unit.end) {
        if (unit.split_id == match->skeleton->split_id) {
            match->found = unit_at(file, start);
            vector_push(&match->files->files, TAKE(file));
            return true;
        }
    }
    return false;
}

static bool is_matching_object(struct elf_file *elf, void *context) {
    struct match *match = context;
    return take_if_matching(match, open_split(elf, match->skeleton));
}

/* .debug_cu_index is a hash table from ids to rows, then a table of offsets by row and section. */
static bool find_in_package(struct dwarf_file *file, struct cursor index, uint64_t id) {
    uint16_t version = cursor_u32(&index);
    uint32_t columns = cursor_u32(&index), rows = cursor_u32(&index), slots = cursor_u32(&index);
    uint64_t mask = slots - 1, slot = id & mask;
    uint32_t row = 0;
    for (int probes = 0;; probes++, slot = (slot + ((id >> 32 & mask) | 1)) & mask) {
        struct cursor id_field = cursor_at(index, 8 * slot);
        struct cursor row_field = cursor_at(index, 8 * (uint64_t)slots + 4 * slot);
        row = cursor_u32(&row_field);
        if (!row || row > rows || columns > MOST_COLUMNS || probes == MOST_PROBES)
            return false;
        if (cursor_u64(&id_field) == id)
            break;
    }
    struct cursor kinds = cursor_at(index, 12 * (uint64_t)slots);
    struct cursor offsets = cursor_at(kinds, 4 * (uint64_t)row * columns);
    for (uint32_t column = 0; column < columns; column++) {
        uint32_t kind = cursor_u32(&kinds), offset = cursor_u32(&offsets);
        if (kind == DW_SECT_INFO)
            file->bases[DEBUG_INFO] = offset;
        else if (kind == DW_SECT_ABBREV)
            file->bases[DEBUG_ABBREV] = offset;
        else if (kind == DW_SECT_STR_OFFSETS)
            file->bases[DEBUG_STR_OFFSETS] = offset;
        else if (kind == DW_SECT_RNGLISTS && version >= 5)
            file->bases[DEBUG_RNGLISTS] = offset;
    }
    return !offsets.failed;
}

static bool try_package(struct match *match) {
    struct split_files *files = match->files;
    if (!files->sought_package)
        files->package = debug_file_find_package(files->search);
    files->sought_package = true;
    AUTO(dwarf_file_free) struct dwarf_file *file = open_split(files->package, match->skeleton);
    return find_in_package(file, elf_file_section(files->package, ".debug_cu_index", NULL),
                           match->skeleton->split_id) &&
           take_if_matching(match, TAKE(file));
}

struct unit *split_files_find(struct split_files *files, const struct unit *skeleton) {
    struct match match = {files, skeleton};
    struct entry root;
    if (try_package(&match) || !entry_read(skeleton, skeleton->root, &root))
        return match.found;
    const char *name = attribute_string(skeleton, root.attributes[AT_DWO_NAME]);
    struct elf_file *object = debug_file_find_split(
        files->search, attribute_string(skeleton, root.attributes[AT_COMP_DIR]), name,
        is_matching_object, &match);
    if (object)
        vector_push(&files->objects, object);
    else if (!files->first_missing)
        files->first_missing = xstrdup(name);
    return match.found;
}

void split_files_free(struct split_files *files) {
    VECTOR_EACH(file, &files->files)
        dwarf_file_free(*file);
    VECTOR_EACH(object, &files->objects)
        elf_file_close(*object);
    vector_free(&files->files);
    vector_free(&files->objects);
    elf_file_close(files->package);
    free(files->first_missing);
}
