#include "base/memory.h"

void out_of_memory(void) {
    fputs("scorch: out of memory: raise the limit (ulimit -v) or work on a smaller profile\n",
          stderr);
    _exit(1);
}

static void *checked(void *pointer) {
    if (!pointer)
        out_of_memory();
    return pointer;
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size) {
    return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length) {
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *xasprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
