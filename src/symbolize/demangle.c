#include "symbolize/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

/* libiberty's stack grows with its input, and back references let its output grow exponentially. */
enum { LONGEST_MANGLED = 8 << 10, LONGEST_DEMANGLED = 64 << 10 };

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
        const char *tag_end = text_starts_with(from, "[abi:") ? strchr(from, ']') : NULL;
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

static bool append_demangled(buffer *into, const char *mangled) {
    size_t start = into->count;
    /* Rust's older scheme is also valid as C++, so Rust goes first. */
    if (run(rust_demangle_callback, DMGL_NO_OPTS, into, mangled))
        return true;
    /* With its recursion limit, libiberty refuses any C++ symbol over 1,024 bytes. */
    if (!run(cplus_demangle_v3_callback, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, into, mangled))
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
