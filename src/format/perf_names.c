#include "format/perf_names.h"

#define UNKNOWN "[unknown]"

static bool is_perf_map(struct span module) {
    const char *name = span_find(module, "/tmp/perf-");
    return name && span_find((struct span){name, module.end}, ".map");
}

static bool is_kernel(struct span module) {
    static const char *const user_regions[] = {UNKNOWN,  "[vdso", "[vsyscall]", "[heap]",
                                               "[stack", "[anon", "[JIT]",      "[uprobes]"};
    for (size_t at = 0; at < ARRAY_LENGTH(user_regions); at++) {
        if (span_starts_with(module, user_regions[at]))
            return false;
    }
    return span_starts_with(module, "[") || span_find(module, "vmlinux") ||
           span_ends_with(module, ".ko") || span_find(module, ".ko.");
}

static enum frame_kind kind_of(struct span module) {
    if (span_is(module, "inlined"))
        return FRAME_INLINED;
    if (is_perf_map(module) || span_find(module, "/jitted-") || span_starts_with(module, "[JIT]"))
        return FRAME_JIT;
    return is_kernel(module) ? FRAME_KERNEL : FRAME_USER;
}

static enum frame_kind compat_kind_of(struct span module,
                                      const struct perf_script_options *options) {
    if (options->marks_kernel && !span_find(module, "unknown") &&
        (span_starts_with(module, "[") || span_ends_with(module, "vmlinux")))
        return FRAME_KERNEL;
    return options->marks_jit && is_perf_map(module) ? FRAME_JIT : FRAME_USER;
}

/* "[libc.so.6]" or, with addresses, "[libc.so.6 <1f3a>]". */
static void name_unknown(buffer *name, const struct perf_frame *line,
                         const struct perf_script_options *options) {
    struct span file = line->module;
    const char *slash = memrchr(file.start, '/', span_length(file));
    file.start = slash ? slash + 1 : file.start;
    if ((!options->compat || span_is(file, UNKNOWN)) && span_starts_with(file, "[") &&
        span_ends_with(file, "]"))
        file = (struct span){file.start + 1, file.end - 1};
    buffer_append_char(name, '[');
    buffer_append(name, file.start, span_length(file));
    if (!span_length(file))
        buffer_append_text(name, "unknown");
    if (options->shows_addresses)
        buffer_printf(name, " <%.*s>", (int)span_length(line->address), line->address.start);
    buffer_append_char(name, ']');
}

/* Drops parameters, quotes and the L of Java classes. A Go method, "pkg.(*T).f", stays whole. */
static void shorten(buffer *name, bool is_java) {
    const char *receiver = strstr(name->items, ".(");
    bool is_go_method = receiver && strstr(receiver + 2, ").");
    size_t kept = 0;
    for (const char *at = name->items; *at; at++) {
        if (*at == '(' && !is_go_method && !text_starts_with(at, "(anonymous namespace)"))
            break;
        if (*at != '"' && *at != '\'')
            name->items[kept++] = *at;
    }
    buffer_truncate(name, kept);
    if (is_java && name->items[0] == 'L' && strchr(name->items, '/'))
        memmove(name->items, name->items + 1, name->count--);
}

static void add_frame(struct profile *profile, const buffer *name, struct frame frame,
                      frame_list *frames) {
    const char *text = buffer_text(name);
    uint32_t id = reading_frame(profile, (struct span){text, text + strlen(text)});
    const struct frame *plain = &profile->frames.items[id];
    frame.name = plain->name;
    frame.kind = plain->kind ?: frame.kind;
    vector_push(frames, profile_frame(profile, &frame));
}

static bool add_inlines(struct profile *profile, const struct perf_script_options *options,
                        const struct perf_frame *line, struct frame frame, frame_list *frames) {
    if (!options->inlines || kind_of(line->module) != FRAME_USER)
        return false;
    CLEANUP(string_list_free) string_list names = {0};
    options->inlines->find(options->inlines,
                           profile_text(profile, profile->modules.items[frame.module].path),
                           strtoull(line->address.start, NULL, 16), &names);
    VECTOR_EACH(name, &names) {
        frame.name = profile_string(profile, *name);
        frame.kind = name == names.items || options->compat ? FRAME_USER : FRAME_INLINED;
        vector_push(frames, profile_frame(profile, &frame));
    }
    return names.count;
}

void perf_name_frames(struct profile *profile, const struct perf_script_options *options,
                      const struct perf_frame *line, bool is_java, frame_list *frames) {
    struct frame frame = {.kind = options->compat ? compat_kind_of(line->module, options)
                                                  : kind_of(line->module)};
    AUTO(free) char *path = xstrndup(line->module.start, span_length(line->module));
    if (frame.kind != FRAME_INLINED && strcmp(path, UNKNOWN) != 0)
        frame.module = profile_module(profile, path, "");
    if (add_inlines(profile, options, line, frame, frames) ||
        (options->compat && span_starts_with(line->symbol, "(")))
        return;

    /* Java agents write inlined methods as "outer->inner". Elsewhere that is an operator. */
    bool splits =
        options->compat || (frame.kind == FRAME_JIT && !span_find(line->symbol, "RegExp:") &&
                            !span_find(line->symbol, "operator->"));
    AUTO_VECTOR buffer name = {0};
    struct span rest = line->symbol;
    do {
        const char *arrow = splits ? span_find(rest, "->") : NULL;
        struct span part = {rest.start, arrow ?: rest.end};
        rest.start = arrow ? arrow + 2 : rest.end;
        buffer_truncate(&name, 0);
        if (options->compat && !span_length(line->symbol))
            buffer_append_char(&name, ' ');
        else if (span_is(part, UNKNOWN) || !span_length(line->symbol))
            name_unknown(&name, line, options);
        else
            buffer_append(&name, part.start, span_length(part));
        if (options->compat)
            shorten(&name, is_java);
        add_frame(profile, &name, frame, frames);
        frame.kind = FRAME_INLINED;
    } while (span_length(rest));
}

uint32_t perf_add_source(struct profile *profile, const struct perf_script_options *options,
                         uint32_t id, struct span source) {
    struct frame frame = profile->frames.items[id];
    if (options->compat) {
        AUTO_VECTOR buffer name = {0};
        buffer_printf(&name, "%s%s:", profile_text(profile, frame.name),
                      frame_kind_suffix(frame.kind));
        size_t bare = name.count;
        for (const char *at = source.start, *close; at < source.end; at++) {
            if (*at == '[' && (close = memchr(at, ']', source.end - at)))
                at = close;
            else
                buffer_append_char(&name, *at);
        }
        return options->names_source && name.count > bare
                   ? profile_named_frame(profile, name.items, FRAME_USER)
                   : id;
    }
    if (span_ends_with(source, " (inlined)")) {
        span_take_last_word(&source);
        frame.kind = FRAME_INLINED;
    }
    const char *colon = memrchr(source.start, ':', span_length(source));
    uint64_t number;
    if (colon && span_to_integer((struct span){colon + 1, source.end}, &number) && number) {
        frame.file = string_pool_add_bytes(&profile->strings, source.start, colon - source.start);
        frame.line = number;
    }
    return profile_frame(profile, &frame);
}
