#include "process/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/procfs.h"

#define DELETED " (deleted)"

char *mapped_file_path(const struct map_event *map) {
    size_t length = strlen(map->path);
    return xstrndup(map->path, length - (text_ends_with(map->path, DELETED) ? strlen(DELETED) : 0));
}

bool mapped_file_is_jitdump(const char *path) {
    return text_starts_with(path_last_part(path), "jit-") && text_ends_with(path, ".dump");
}

/* These file systems give stat another device than the one that mappings name. */
static bool disguises_device(int file) {
    struct statfs system;
    return fstatfs(file, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_later(struct timespec stamp, uint64_t unix_ns) {
    return stamp.tv_sec > 0 && stamp.tv_sec * SECOND + stamp.tv_nsec > unix_ns;
}

/* A file written anew often gets the inode number of the one that it replaces. */
static bool is_newer_than_mapping(int file, const struct stat *status, const struct event *event) {
    long generation = 0;
    if (event->map.generation && ioctl(file, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)event->map.generation)
        return true;
    if (mapped_file_is_jitdump(event->map.path))
        return false;
    uint64_t mapped = clock_read(CLOCK_REALTIME) - (clock_now() - event->time);
    return is_later(status->st_mtim, mapped) && is_later(status->st_ctim, mapped);
}

/* Whatever is at the path is not really opened until it is known to be the mapped file. */
static int open_if_same(int folder, const char *path, const struct event *event, bool is_by_name) {
    AUTO(close) int place = openat(folder, path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (place < 0 || fstat(place, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode) || status.st_ino != event->map.inode ||
        (status.st_dev != event->map.device && !disguises_device(place))) {
        errno = ESTALE;
        return -1;
    }
    AUTO(close) int file = open(procfs_path(0, "fd/%d", place).text, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && is_by_name && is_newer_than_mapping(file, &status, event)) {
        errno = ESTALE;
        return -1;
    }
    return take_descriptor(&file);
}

int mapped_file_open(const struct event *event, int root, const char **failure) {
    const struct map_event *map = &event->map;
    struct procfs_path link = procfs_path(event->tid, "map_files/%" PRIx64 "-%" PRIx64, map->start,
                                          map->start + map->length);
    int file = open_if_same(AT_FDCWD, link.text, event, false);
    bool links_are_forbidden = file < 0 && errno == EPERM;
    if (file < 0)
        file = open_if_same(AT_FDCWD, procfs_path(event->tid, "exe").text, event, false);

    AUTO(free) char *path = mapped_file_path(map);
    AUTO(free) char *in_live_root = xasprintf("/proc/%u/root%s", event->tid, path);
    if (file < 0)
        file = open_if_same(AT_FDCWD, in_live_root, event, true);
    if (file < 0 && root >= 0)
        file = open_if_same(root, path + (path[0] == '/'), event, true);
    if (file < 0)
        file = open_if_same(AT_FDCWD, path, event, true);
    if (file >= 0)
        return file;

    if (errno == EMFILE || errno == ENFILE)
        *failure = "the limit on open files (ulimit -n) was reached";
    else if (errno == EACCES)
        *failure = "this user may not read it";
    else if (links_are_forbidden)
        *failure = "it was deleted or replaced";
    else
        *failure = "it was gone too soon";
    return -1;
}
