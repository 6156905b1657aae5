/* Which of the target's heaps -e heap sees, and the notes about those that it does not. */
#pragma once

#include "note/note.h"
#include "process/process.h"
#include "recorder/meter/managed_heaps.h"

struct debug_options;

struct heap_file {
    enum managed_heap heap;
    bool has_allocator, has_plain_names, is_shared_library;
    const char *other_name; /* by which it calls an allocator past the library, or NULL */
    bool is_probed, is_unsupported;
};

/* All zeroes knows nothing yet. */
struct coverage {
    bool has_library, may_probe;
    struct intmap files; /* by their identity */
    note_list notes;     /* hold for the rest of the recording */
};

/* What the library's samples say of a process. */
struct library_sight {
    uint64_t samples;
    bool sees_python;
};

/* Reads the file once. `debug` may be NULL. */
struct heap_file *coverage_examine(struct coverage *coverage, const struct binary *binary,
                                   const struct debug_options *debug);

/* The library stands in front of a shared library's malloc only. */
static inline bool coverage_needs_probes(const struct coverage *coverage,
                                         const struct heap_file *file) {
    return file->has_allocator &&
           !(coverage->has_library && file->has_plain_names && file->is_shared_library);
}

/* When a process or a window ends. */
void coverage_judge(struct coverage *coverage, const struct process *process,
                    struct library_sight sight);
/* The library tells by a mapping's name that it has nothing more to say. */
void coverage_notice_mapping(struct coverage *coverage, const struct process *process,
                             const char *path);
void coverage_free(struct coverage *coverage);
