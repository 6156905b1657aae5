#include "cli/file_inlines.h"

#include <fcntl.h>

#include "base/text.h"
#include "symbolize/symbolizer.h"

struct file_inlines {
    struct inline_finder finder; /* first, so that it leads back here */
    bool adds_context;
    struct debug_options debug;
    struct symbolizer *symbolizer;
    struct string_pool paths;
    VECTOR(struct binary *) binaries; /* by path id - 1; NULL if it is not there */
};

/* The path comes from the input, so a device or a pipe is left unopened. */
static struct binary *open_binary(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    return file < 0 ? NULL : binary_open(path, file, -1);
}

/* perf prints offsets into the file in call chains; older releases printed addresses. */
static uint64_t address_of(const struct binary *binary, uint64_t offset) {
    VECTOR_EACH(segment, &binary->segments) {
        if (segment->executable && offset - segment->offset < segment->file_size)
            return offset - segment->offset + segment->address;
    }
    return offset;
}

static void find(struct inline_finder *finder, const char *path, uint64_t offset,
                 string_list *names) {
    struct file_inlines *inlines = (struct file_inlines *)finder;
    string_id id = string_pool_add(&inlines->paths, path);
    if (id > inlines->binaries.count)
        vector_push(&inlines->binaries, open_binary(path));
    const struct binary *binary = id ? inlines->binaries.items[id - 1] : NULL;
    if (!binary)
        return;
    struct resolution found =
        symbolizer_native(inlines->symbolizer, binary, address_of(binary, offset));
    for (uint32_t at = 0; found.named && at < found.count; at++) {
        const struct symbol *symbol = &found.symbols[at];
        vector_push(names, inlines->adds_context && symbol->file
                               ? xasprintf("%s:%s:%u", symbol->name, path_last_part(symbol->file),
                                           symbol->line)
                               : xstrdup(symbol->name));
    }
}

struct inline_finder *file_inlines_new(bool adds_context) {
    struct file_inlines *inlines = NEW(struct file_inlines);
    *inlines = (struct file_inlines){{find}, adds_context};
    inlines->symbolizer = symbolizer_new(&(struct symbolizer_options){
        .debug = &inlines->debug, .inlines = true, .lines = adds_context});
    return &inlines->finder;
}

void file_inlines_free(struct inline_finder *finder) {
    struct file_inlines *inlines = (struct file_inlines *)finder;
    symbolizer_free(inlines->symbolizer);
    VECTOR_EACH(binary, &inlines->binaries) {
        if (*binary)
            binary_free(*binary);
    }
    vector_free(&inlines->binaries);
    string_pool_free(&inlines->paths);
    free(inlines);
}
