#include "runtime/v8/layout.h"

#include "base/text.h"
#include "binary/elf_file.h"
#include "note/kinds/runtimes.h"

#define VERSION_PREFIX "_ZN2v88internal7Version6"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define LIBRARY "libnode.so"
#define SMALLEST_WITH_V8 (8 << 20) /* a program that only calls the library is smaller */
#define LARGEST_BUILTINS (4 << 20)
#define LARGEST_OFFSET 96
#define LARGEST_INDEX 12

#define OFFSETS_OF_11                                                                              \
    .frame_feedback = -40, .shared_scope = 16, .shared_script = 32, .bytecode_positions = 32,      \
    .code_data = 16, .code_positions = 24, .code_flags = 48, .code_size = 56
#define OFFSETS_OF_12                                                                              \
    .frame_feedback = -48, .shared_scope = 16, .shared_script = 32, .bytecode_positions = 24,      \
    .code_data = 8, .code_positions = 16, .code_flags = 48, .code_size = 52
#define OFFSETS_FROM_13                                                                            \
    .frame_feedback = -48, .shared_scope = 24, .shared_script = 40, .bytecode_positions = 24,      \
    .code_data = 8, .code_positions = 16, .code_flags = 52, .code_size = 56

/* Node 20, 22, 24, 25 and 26. */
static const struct v8_version versions[] = {
    {.major = 11,
     .minor = 3,
     .library = 115,
     OFFSETS_OF_11,
     .builtin_kind = 2,
     .wasm = {.instance_owner = 208, .module_bytes = 200, .module_codes = 320, .mark = 8}},
    {.major = 12,
     .minor = 4,
     .library = 127,
     OFFSETS_OF_12,
     .builtin_kind = 2,
     .wasm = {.instance_owner = 160, .module_bytes = 200, .module_codes = 408, .mark = 8}},
    {.major = 13,
     .minor = 6,
     .library = 137,
     OFFSETS_FROM_13,
     .builtin_kind = 2,
     .wasm = {.instance_owner = 152, .module_bytes = 240, .module_codes = 328, .mark = 8},
     .has_calls_for_positions = true},
    {.major = 14,
     .minor = 1,
     .library = 141,
     OFFSETS_FROM_13,
     .builtin_kind = 2,
     .wasm = {.instance_owner = 152, .module_bytes = 240, .module_codes = 328, .mark = 8},
     .has_flags_in_offsets = true},
    {.major = 14,
     .minor = 6,
     .library = 147,
     OFFSETS_FROM_13,
     .builtin_kind = 3,
     .wasm = {.instance_owner = 104, .module_bytes = 232, .module_codes = 320, .mark = 48},
     .has_flags_in_offsets = true},
};

#define TYPE(class, type)                                                                          \
    { "v8dbg_type_" class "__", offsetof(struct v8_layout, types[type]) }
#define CONSTANT(name, field)                                                                      \
    { "v8dbg_" name, offsetof(struct v8_layout, field) }

/* By the start of the name, since its end tells of C++ types that change. */
static const struct {
    const char *name;
    size_t field;
} constants[] = {
    {VERSION_PREFIX "major_E", offsetof(struct v8_layout, major)},
    {VERSION_PREFIX "minor_E", offsetof(struct v8_layout, minor)},
    TYPE("BytecodeArray", V8_BYTECODE),
    TYPE("Code", V8_CODE),
    TYPE("FeedbackVector", V8_FEEDBACK),
    TYPE("InterpreterData", V8_INTERPRETER_DATA),
    TYPE("ScopeInfo", V8_SCOPE),
    TYPE("Script", V8_SCRIPT),
    TYPE("SharedFunctionInfo", V8_SHARED),
    TYPE("SharedFunctionInfoWrapper", V8_SHARED_WRAPPER),
    TYPE("InstructionStream", V8_STREAM),
    CONSTANT("TaggedSizeLog2", word_shift),
    CONSTANT("class_JSFunction__shared__", closure_shared),
    CONSTANT("class_SharedFunctionInfo__flags__", shared_flags),
    CONSTANT("scopeinfo_idx_first_vars", scope_first_variable),
    CONSTANT("class_BytecodeArray__data__", bytecode_start),
    CONSTANT("class_InstructionStream__instruction_start__", stream_start),
    CONSTANT("CodeKindBaseline", baseline_kind),
    CONSTANT("DeoptimizationDataLiteralArrayIndex", data_literals),
    CONSTANT("DeoptimizationDataOptimizationIdIndex", data_serial),
    CONSTANT("DeoptimizationDataSharedFunctionInfo", data_shared),
    CONSTANT("DeoptimizationDataWrappedSharedFunctionInfo", data_shared),
    CONSTANT("DeoptimizationDataInliningPositionsIndex", data_inlinings),
};

static void take_constant(struct v8_layout *layout, const struct binary *binary, const char *name,
                          const GElf_Sym *symbol) {
    if (!text_starts_with(name, "v8dbg_") && !text_starts_with(name, VERSION_PREFIX))
        return;
    for (size_t at = 0; at < ARRAY_LENGTH(constants); at++) {
        if (text_starts_with(name, constants[at].name))
            binary_read(binary, symbol->st_value, (char *)layout + constants[at].field,
                        sizeof(uint32_t));
    }
}

static void take_bytecode_sizes(struct v8_layout *layout, const struct binary *binary,
                                const GElf_Sym *symbol) {
    size_t scales = ARRAY_LENGTH(layout->bytecode_sizes), count = symbol->st_size / scales;
    for (size_t at = 0; at < scales && count <= sizeof(layout->bytecode_sizes[0]); at++)
        binary_read(binary, symbol->st_value + at * count, layout->bytecode_sizes[at], count);
}

static void take_constants(struct v8_layout *layout, const struct binary *binary,
                           struct elf_file *elf) {
    AUTO(free) struct symbol_reader *reader = NEW(struct symbol_reader);
    symbol_reader_start(reader, elf, true);
    for (GElf_Sym symbol; symbol_reader_next(reader, &symbol);) {
        if (symbol.st_shndx && symbol.st_size == sizeof(uint32_t) &&
            GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
            take_constant(layout, binary, section_string(reader->names, symbol.st_name), &symbol);
    }
}

/* Names are many and long, so only those of symbols with a likely size are looked at. */
static void take_extras(struct v8_layout *layout, const struct binary *binary, struct elf_file *elf,
                        bool is_dynamic) {
    AUTO(free) struct symbol_reader *reader = NEW(struct symbol_reader);
    symbol_reader_start(reader, elf, is_dynamic);
    for (GElf_Sym symbol; !(layout->interpreter && layout->bytecode_sizes[0][0]) &&
                          symbol_reader_next(reader, &symbol);) {
        if (!symbol.st_shndx || symbol.st_size < 512 || symbol.st_size > 2048)
            continue;
        const char *name = section_string(reader->names, symbol.st_name);
        if (strcmp(name, BYTECODE_SIZES) == 0)
            take_bytecode_sizes(layout, binary, &symbol);
        if (strcmp(name, "Builtins_InterpreterEntryTrampoline") == 0) {
            layout->interpreter = symbol.st_value;
            layout->interpreter_size = symbol.st_size;
        }
    }
}

/* They are the last of the builtins, and the first of them is for a prefix. */
static void take_handlers(struct v8_layout *layout, struct elf_file *elf) {
    if (!layout->interpreter)
        return;
    AUTO(free) struct symbol_reader *reader = NEW(struct symbol_reader);
    symbol_reader_start(reader, elf, false);
    for (GElf_Sym symbol; symbol_reader_next(reader, &symbol);) {
        if (symbol.st_value - layout->interpreter > LARGEST_BUILTINS)
            continue;
        const char *name = section_string(reader->names, symbol.st_name);
        if (strcmp(name, "Builtins_WideHandler") == 0)
            layout->handlers = symbol.st_value;
        if (text_starts_with(name, "Builtins_") && text_ends_with(name, "Handler"))
            layout->handlers_end = MAX(layout->handlers_end, symbol.st_value + symbol.st_size);
    }
}

static bool is_within(uint32_t value, uint32_t limit) {
    return value && value <= limit;
}

static bool is_complete(const struct v8_layout *layout) {
    for (enum v8_type type = V8_BYTECODE; type < V8_OTHER_OBJECT; type++) {
        if (!layout->types[type] && type != V8_SHARED_WRAPPER)
            return false;
    }
    return layout->word_shift == 3 && layout->baseline_kind &&
           is_within(layout->closure_shared, LARGEST_OFFSET) &&
           is_within(layout->shared_flags, LARGEST_OFFSET) &&
           layout->shared_flags > layout->version.shared_script &&
           is_within(layout->bytecode_start, LARGEST_OFFSET) &&
           (layout->stream_start == 16 || layout->stream_start == 32) &&
           is_within(layout->scope_first_variable, LARGEST_INDEX) &&
           is_within(layout->data_literals, LARGEST_INDEX) &&
           is_within(layout->data_serial, LARGEST_INDEX) &&
           is_within(layout->data_shared, LARGEST_INDEX) &&
           is_within(layout->data_inlinings, LARGEST_INDEX);
}

static const struct note_kind *judge(struct v8_layout *layout, const struct binary *binary) {
    for (size_t at = 0; at < ARRAY_LENGTH(versions); at++) {
        if (versions[at].major != layout->major || versions[at].minor != layout->minor)
            continue;
        layout->version = versions[at];
        return binary->machine == EM_X86_64 && is_complete(layout) ? NULL : NOTE_NODE_BUILD_UNKNOWN;
    }
    return layout->major ? NOTE_NODE_VERSION_UNKNOWN : NOTE_NODE_BUILD_UNKNOWN;
}

static bool has_name_of_node(const struct binary *binary) {
    const char *file = path_last_part(binary->path);
    return strcmp(file, "node") == 0 || strcmp(file, "nodejs") == 0 ||
           text_starts_with(file, LIBRARY);
}

/* A single executable application has any name. */
bool v8_may_be_in(const struct binary *binary) {
    const char *file = path_last_part(binary->path);
    return text_starts_with(file, LIBRARY) ||
           (binary->status.st_size > SMALLEST_WITH_V8 && binary->entry && !strstr(file, ".so"));
}

static bool recognize(struct v8_layout *layout, const struct binary *binary, struct elf_file *elf) {
    if (elf)
        take_constants(layout, binary, elf);
    layout->refusal = judge(layout, binary);
    return layout->types[V8_SCRIPT] || has_name_of_node(binary);
}

bool v8_layout_read(const struct binary *binary, void *layout) {
    AUTO(elf_file_close) struct elf_file *elf = elf_file_open(binary->file);
    if (!recognize(layout, binary, elf))
        return false;
    if (elf)
        take_extras(layout, binary, elf, !elf_file_find_section(elf, ".symtab"));
    take_handlers(layout, elf);
    return true;
}

/* The number of the library that a small program needs, or 0. */
static unsigned long library_of(struct elf_file *elf) {
    struct cursor names = elf_file_section(elf, ".dynstr", NULL);
    while (names.left) {
        const char *name = cursor_string(&names);
        if (text_starts_with(name, LIBRARY "."))
            return strtoul(name + strlen(LIBRARY "."), NULL, 10);
    }
    return 0;
}

bool v8_would_refuse(const struct binary *program) {
    AUTO(elf_file_close) struct elf_file *elf = elf_file_open(program->file);
    if (!elf)
        return false;
    struct v8_layout layout = {0};
    if (v8_may_be_in(program))
        return recognize(&layout, program, elf) && layout.refusal;
    unsigned long library = library_of(elf);
    for (size_t at = 0; at < ARRAY_LENGTH(versions); at++) {
        if (versions[at].library == library)
            return program->machine != EM_X86_64;
    }
    return library;
}
