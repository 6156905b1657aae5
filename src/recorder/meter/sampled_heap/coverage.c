#include "recorder/meter/sampled_heap/coverage.h"

#include "base/hash.h"
#include "base/text.h"
#include "event/heap_report.h"
#include "note/kinds/heap.h"
#include "recorder/meter/allocator_symbols.h"

#define NOTES_OF_A_KIND 3
#define FILE_LIMIT 65536
/* Python's first allocations come before it uses its hooks. */
#define SAMPLES_TO_SEE_PYTHON 2

/* The library cannot define these: programs test for them, to learn which allocator they have. */
static const char *other_name_in(const struct binary *binary) {
    static const char *const names[] = {"mallocx",   "rallocx",           "tc_malloc", "tc_free",
                                        "mi_malloc", "mi_malloc_aligned", "mi_zalloc", "mi_free"};
    AUTO(elf_file_close) struct elf_file *elf = elf_file_open(binary->file);
    if (!elf)
        return NULL;
    struct symbol_reader reader;
    symbol_reader_start(&reader, elf, true);
    for (GElf_Sym symbol; symbol_reader_next(&reader, &symbol);) {
        if (symbol.st_shndx != SHN_UNDEF || GELF_ST_BIND(symbol.st_info) == STB_WEAK)
            continue;
        for (size_t at = 0; at < ARRAY_LENGTH(names); at++) {
            if (strcmp(section_string(reader.names, symbol.st_name), names[at]) == 0)
                return names[at];
        }
    }
    return NULL;
}

struct heap_file *coverage_examine(struct coverage *coverage, const struct binary *binary,
                                   const struct debug_options *debug) {
    uint64_t key = binary->file < 0 ? 0 : hash_pair(binary->status.st_dev, binary->status.st_ino);
    key = coverage->files.count < FILE_LIMIT || intmap_get(&coverage->files, key) ? key : 0;
    struct heap_file *file = intmap_get(&coverage->files, key);
    if (file)
        return file;
    intmap_put(&coverage->files, key, file = NEW(struct heap_file));
    if (!key)
        return file;
    CLEANUP(allocator_free) struct allocator allocator = {0};
    file->heap = managed_heap_of(binary);
    file->has_allocator = allocator_find(binary, debug, &allocator);
    file->has_plain_names = allocator.has_plain_names;
    file->is_shared_library = strstr(path_last_part(binary->path), ".so");
    file->other_name = other_name_in(binary);
    return file;
}

#define add_note(coverage, kind, ...) add_note_figures(coverage, kind, FIGURES(__VA_ARGS__))
static void add_note_figures(struct coverage *coverage, const struct note_kind *kind,
                             struct figures figures) {
    size_t count = 0;
    VECTOR_EACH(note, &coverage->notes)
        count += note->kind == kind;
    if (count < NOTES_OF_A_KIND)
        note_add_figures(&coverage->notes, kind, figures);
}

static void judge_file(struct coverage *coverage, const struct heap_file *file, const char *path,
                       struct library_sight sight) {
    bool has_probed_heap = file->heap == MANAGED_JAVA || file->heap == MANAGED_GO;
    if (file->is_unsupported)
        add_note(coverage,
                 file->heap == MANAGED_GO ? NOTE_HEAP_GO_UNSUPPORTED
                                          : NOTE_HEAP_JVM_WITHOUT_SYMBOLS,
                 FIGURE(path, path));
    else if (!file->is_probed && (has_probed_heap || coverage_needs_probes(coverage, file)))
        add_note(coverage, NOTE_HEAP_FILE_UNPROBED, FIGURE(path, path),
                 FIGURE_IF(!coverage->may_probe, needs_root, 1));
    if (file->heap == MANAGED_PYTHON && !sight.sees_python &&
        (!coverage->has_library || sight.samples >= SAMPLES_TO_SEE_PYTHON))
        add_note(coverage, NOTE_HEAP_PYTHON_BY_ARENAS);
    if (file->heap > MANAGED_PYTHON)
        add_note(coverage, NOTE_HEAP_RUNTIME_UNSEEN,
                 FIGURE(runtime, managed_heap_name(file->heap)));
    if (file->other_name && coverage->has_library)
        add_note(coverage, NOTE_HEAP_OTHER_NAMES, FIGURE(path, path),
                 FIGURE(name, file->other_name));
}

void coverage_judge(struct coverage *coverage, const struct process *process,
                    struct library_sight sight) {
    bool has_files = false, has_library = false, is_dynamic = false, is_accounted_for = false;
    VECTOR_EACH(mapping, &process->mappings) {
        const struct binary *binary = mapping->image ? mapping->image->binary : NULL;
        if (!binary || mapping->is_generated || binary->path[0] != '/')
            continue;
        has_files = true;
        if (text_starts_with(path_last_part(binary->path), HEAP_LIBRARY_NAME)) {
            has_library = true;
            continue;
        }
        const struct heap_file *file = coverage_examine(coverage, binary, NULL);
        judge_file(coverage, file, binary->path, sight);
        bool needs_probes = coverage_needs_probes(coverage, file);
        is_dynamic |= file->has_allocator && !needs_probes;
        is_accounted_for |= needs_probes || file->heap == MANAGED_GO;
    }
    if (has_files && !has_library && (is_dynamic || !is_accounted_for))
        add_note(coverage, NOTE_HEAP_PROCESS_UNSEEN, FIGURE(name, process->name),
                 FIGURE_IF(is_dynamic, is_dynamic, 1));
}

void coverage_notice_mapping(struct coverage *coverage, const struct process *process,
                             const char *path) {
    if (strstr(path, "memfd:" HEAP_UNREACHED_NAME))
        add_note(coverage, NOTE_HEAP_PROCESS_UNREACHED, FIGURE(name, process->name));
    else if (strstr(path, "memfd:" HEAP_SANDBOXED_NAME))
        add_note(coverage, NOTE_HEAP_PROCESS_SANDBOXED, FIGURE(name, process->name));
}

void coverage_free(struct coverage *coverage) {
    intmap_free_with_values(&coverage->files);
    note_list_free(&coverage->notes);
}
