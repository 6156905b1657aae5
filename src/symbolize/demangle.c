#include "symbolize/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

/* libiberty's stack grows with its input, and back references let its output grow exponentially. */
enum { LONGEST_MANGLED = 8 << 10, LONGEST_DEMANGLED = 64 << 10 };
/* With its recursion limit, libiberty refuses any C++ symbol over 1,024 bytes. */
enum { CPP_OPTIONS = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT };

static size_t without_clone_ending(const char *symbol, size_t length) {
    static const char *const endings[] = {".cold",     ".part",        ".isra",   ".constprop",
                                          ".lto_priv", ".localalias",  ".llvm",   ".__uniq",
                                          ".clone",    ".specialized", ".__part", ".argelim"};
    size_t end = length;
    while (end && isdigit((unsigned char)symbol[end - 1]))
        end--;
    end = end && end < length && symbol[end - 1] == '.' ? end - 1 : length;
    for (size_t at = 0; at < ARRAY_LENGTH(endings); at++) {
        size_t size = strlen(endings[at]);
        if (end > size && memcmp(symbol + end - size, endings[at], size) == 0)
            return end - size;
    }
    return length;
}

bool symbol_is_split_off(const char *symbol) {
    return strstr(symbol, ".part.") || strstr(symbol, ".cold.");
}

struct output {
    buffer *text;
    size_t start;
    jmp_buf too_long;
};

static void collect(const char *piece, size_t size, void *context) {
    struct output *output = context;
    if (output->text->count - output->start + size > LONGEST_DEMANGLED)
        longjmp(output->too_long, 1);
    buffer_append(output->text, piece, size);
}

static bool run(int (*demangler)(const char *, int, demangle_callbackref, void *), int options,
                buffer *into, const char *mangled) {
    struct output output = {into, into->count};
    if (setjmp(output.too_long) == 0) {
        if (demangler(mangled, options, collect, &output) && into->count > output.start)
            return true;
    }
    buffer_truncate(into, output.start);
    return false;
}

/* If `text` ends in a parameter list, where that opens. Otherwise `length`. */
static size_t without_parameters(const char *text, size_t length) {
    static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
    size_t end = length;
    for (size_t at = 0; at < ARRAY_LENGTH(qualifiers); at++) {
        size_t size = strlen(qualifiers[at]);
        if (end > size && memcmp(text + end - size, qualifiers[at], size) == 0)
            end -= size;
    }
    if (!end || text[end - 1] != ')')
        return length;
    for (size_t depth = 0; end-- > 1;) {
        depth += (text[end] == ')') - (text[end] == '(');
        if (depth)
            continue;
        bool is_operator = end >= 8 && memcmp(text + end - 8, "operator", 8) == 0;
        bool is_scope = text[end - 1] == ' ' || text_starts_with(text + end, "(anonymous ");
        return is_operator || is_scope ? length : end;
    }
    return length;
}

/* libiberty keeps ABI tags, and the parameters of a function that is the scope of a lambda. */
static size_t tidy_cpp(char *text) {
    size_t length = 0;
    for (const char *from = text; *from; from++) {
        const char *tag_end = length && text_starts_with(from, "[abi:") ? strchr(from, ']') : NULL;
        if (tag_end) {
            from = tag_end;
            continue;
        }
        if (from[0] == ':' && from[1] == ':')
            length = without_parameters(text, length);
        text[length++] = *from;
    }
    return length;
}

/* libiberty counts up to the number of lifetimes in `for<...>`, however large, and may print
 * nothing meanwhile. What looks like a large one must prove to be part of a name, where any letter
 * will do. */
static bool has_endless_binder(const char *mangled) {
    AUTO(free) char *changed = xstrdup(mangled);
    for (char *at = changed + 1; (at = strchr(at, 'G')); at++) {
        if ((at[-1] == 'F' || at[-1] == 'D') && strcspn(at + 1, "_") > 2)
            *at = 'H';
    }
    AUTO_VECTOR buffer ignored = {0};
    return strcmp(changed, mangled) != 0 &&
           !run(rust_demangle_callback, DMGL_NO_OPTS, &ignored, changed);
}

/* The kinds of node that have no children. */
static bool is_leaf(const struct demangle_component *node) {
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return true;
    default:
        return false;
    }
}

/* To expand a parameter pack, libiberty searches the parsed symbol, and prints nothing meanwhile.
 * Back references can make that tree exponentially large, so it is measured first. */
static bool has_endless_pack(const char *mangled) {
    if (!strstr(mangled, "Dp") && !strstr(mangled, "sp") && !strstr(mangled, "sZ") &&
        !strstr(mangled, "sP"))
        return false;
    AUTO(free) void *nodes = NULL;
    AUTO_VECTOR VECTOR(const struct demangle_component *) pending = {0};
    vector_push(&pending, cplus_demangle_v3_components(mangled, CPP_OPTIONS, &nodes));
    if (!pending.items[0])
        return true;
    /* Releases add kinds of leaf, so only pointers into the array of nodes are followed. */
    size_t size = 2 * strlen(mangled) * sizeof(struct demangle_component);
    for (size_t visited = 0; pending.count && visited < 4 * LONGEST_DEMANGLED; visited++) {
        const struct demangle_component *node = pending.items[--pending.count];
        uintptr_t offset = (uintptr_t)node - (uintptr_t)nodes;
        if (offset >= size || offset % sizeof(*node) || is_leaf(node))
            continue;
        enum demangle_component_type type = node->type;
        if (type != DEMANGLE_COMPONENT_CTOR && type != DEMANGLE_COMPONENT_DTOR &&
            type != DEMANGLE_COMPONENT_EXTENDED_OPERATOR)
            vector_push(&pending, node->u.s_binary.left);
        if (type != DEMANGLE_COMPONENT_LAMBDA && type != DEMANGLE_COMPONENT_DEFAULT_ARG)
            vector_push(&pending, node->u.s_binary.right);
    }
    return pending.count;
}

static bool append_demangled(buffer *into, const char *mangled) {
    size_t start = into->count;
    if (mangled[1] == 'R' && has_endless_binder(mangled))
        return false;
    /* Rust's older scheme is also valid as C++, so Rust goes first. */
    if (run(rust_demangle_callback, DMGL_NO_OPTS, into, mangled))
        return true;
    if (has_endless_pack(mangled) || !run(cplus_demangle_v3_callback, CPP_OPTIONS, into, mangled))
        return false;
    buffer_truncate(into, start + tidy_cpp(into->items + start));
    return true;
}

void demangle(buffer *into, const char *symbol) {
    /* glibc's prefix for calls within itself. */
    if (text_starts_with(symbol, "__GI_") && symbol[5])
        symbol += 5;
    size_t length = *symbol ? 1 + strcspn(symbol + 1, "@") : 0;
    for (size_t shorter; (shorter = without_clone_ending(symbol, length)) < length;)
        length = shorter;
    AUTO(free) char *bare = xstrndup(symbol, length);
    if (*bare != '_' || length > LONGEST_MANGLED || !append_demangled(into, bare))
        buffer_append_text(into, bare);
}
