#include "capture/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/buffer.h"

#define LARGEST_FILE ((size_t)16 << 20)

static int mount_detached(void) {
    AUTO(close) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

struct error *tracefs_open(const char *what, int *tracefs) {
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t at = 0; at < ARRAY_LENGTH(places); at++) {
        AUTO(close) int folder = open(places[at], O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder >= 0 && faccessat(folder, "available_events", R_OK, AT_EACCESS) == 0) {
            *tracefs = take_descriptor(&folder);
            return NULL;
        }
    }
    *tracefs = mount_detached();
    if (*tracefs >= 0)
        return NULL;
    if (errno == ENODEV)
        return error_new("%s needs tracefs, and this kernel was built without it", what);
    if (errno == ENOSYS)
        return error_new("%s needs tracefs: mount -t tracefs none %s", what, places[0]);
    return error_new(
        "%s needs root (CAP_SYS_ADMIN), or a readable tracefs at %s: %s", what, places[0],
        geteuid() ? "run scorch with sudo" : "start the container with --cap-add SYS_ADMIN");
}

char *tracefs_read(int tracefs, const char *path) {
    AUTO(free) char *whole = xasprintf("/proc/self/fd/%d/%s", tracefs, path);
    AUTO_VECTOR buffer text = {0};
    return buffer_append_file(&text, whole, LARGEST_FILE) ? TAKE(text.items) : NULL;
}

static int by_name(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

string_list tracefs_match(int tracefs, const char *pattern) {
    string_list names = {0};
    AUTO(free) char *all = tracefs_read(tracefs, "available_events");
    char *rest = all;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (*line && fnmatch(pattern, line, 0) == 0)
            vector_push(&names, xstrdup(line));
    }
    vector_sort(&names, by_name);
    return names;
}

static char *read_format(int tracefs, const char *name) {
    const char *colon = strchr(name, ':');
    if (!colon || strchr(name, '/'))
        return NULL;
    AUTO(free)
    char *path = xasprintf("events/%.*s/%s/format", (int)(colon - name), name, colon + 1);
    return tracefs_read(tracefs, path);
}

static int number_in_format(int tracefs, const char *name, const char *label) {
    AUTO(free) char *format = read_format(tracefs, name);
    const char *found = format ? strstr(format, label) : NULL;
    return found ? (int)strtol(found + strlen(label), NULL, 10) : -1;
}

bool tracefs_select(int tracefs, const char *name, struct perf_event_attr *attributes) {
    int id = number_in_format(tracefs, name, "\nID: ");
    attributes->type = PERF_TYPE_TRACEPOINT;
    attributes->config = id;
    return id >= 0;
}

int tracefs_field_offset(int tracefs, const char *name, const char *field) {
    AUTO(free) char *label = xasprintf(" %s;\toffset:", field);
    return number_in_format(tracefs, name, label);
}
