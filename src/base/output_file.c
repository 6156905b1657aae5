#include "base/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/text.h"

#define TEMPORARY_PREFIX ".scorch-"

struct output_file_state {
    char *path;      /* as the user wrote it */
    char *target;    /* with links followed; NULL when written in place */
    char *temporary; /* renamed to the target at the end */
    int lock;        /* on the temporary file, which tells a sweep that it is in use */
};

static struct error *cannot_write(int number, const char *path) {
    return error_system(number, "cannot write %s", strcmp(path, "-") ? path : "to standard output");
}

/* Names such as /dev/stdout stand for a descriptor, even when that leads to a plain file. */
static bool names_descriptor(const char *path) {
    return text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
           text_starts_with(path, "/proc/self/fd/");
}

/* Unlike realpath, also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path) {
    char *at = xstrdup(path), link[PATH_MAX];
    ssize_t length;
    for (int hops = 0; hops < MAXSYMLINKS && (length = readlink(at, link, PATH_MAX)) > 0; hops++) {
        AUTO(free) char *from = at;
        int folder_length = link[0] == '/' ? 0 : path_last_part(from) - from;
        at = xasprintf("%.*s%.*s", folder_length, from, (int)length, link);
    }
    return at;
}

static unsigned sudo_id(const char *variable) {
    const char *text = geteuid() == 0 ? getenv(variable) : NULL;
    return text && *text ? (unsigned)strtoul(text, NULL, 10) : (unsigned)-1;
}

/* `old` is the file being replaced, whose owner and mode carry over, or NULL. */
static int create_temporary(struct output_file_state *state, const struct stat *old) {
    state->target = state->target ?: follow_links(state->path);
    uint64_t noise = getpid();
    (void)!getrandom(&noise, sizeof(noise), GRND_NONBLOCK);
    int folder_length = path_last_part(state->target) - state->target;
    AUTO(free)
    char *name = xasprintf("%.*s" TEMPORARY_PREFIX "%llx", folder_length, state->target,
                           (unsigned long long)noise);
    int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return -1;
    struct stat status;
    if (flock(descriptor, LOCK_EX) == 0 && fstat(descriptor, &status) == 0 && !status.st_nlink) {
        close(descriptor); /* a sweep came before the lock */
        return create_temporary(state, old);
    }
    state->lock = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    state->temporary = TAKE(name);
    /* Some file systems have no owners; the data matters more. */
    (void)!fchown(descriptor, old ? old->st_uid : sudo_id("SUDO_UID"),
                  old ? old->st_gid : sudo_id("SUDO_GID"));
    if (old)
        fchmod(descriptor, old->st_mode & 0777);
    return descriptor;
}

/* Fails with errno set. */
static int open_descriptor(struct output_file_state *state, bool only_check) {
    if (strcmp(state->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat old;
    if (stat(state->path, &old) != 0)
        return errno == ENOENT && *state->path ? create_temporary(state, NULL) : -1;
    if (faccessat(AT_FDCWD, state->path, W_OK, AT_EACCESS) != 0)
        return -1;
    if (S_ISREG(old.st_mode) && !names_descriptor(state->path))
        return create_temporary(state, &old);
    bool would_disturb = only_check && !S_ISDIR(old.st_mode);
    return open(state->path, (would_disturb ? O_PATH : O_WRONLY | O_APPEND) | O_CLOEXEC);
}

static int start(struct output_file *file, const char *path, bool only_check) {
    *file = (struct output_file){.state = NEW(struct output_file_state)};
    file->state->path = xstrdup(path);
    file->state->lock = -1;
    return open_descriptor(file->state, only_check);
}

struct error *output_file_check(const char *path) {
    CLEANUP(output_file_discard) struct output_file file = {0};
    AUTO(close) int descriptor = start(&file, path, true);
    return descriptor < 0 ? cannot_write(errno, path) : NULL;
}

struct error *output_file_open(struct output_file *file, const char *path) {
    int descriptor = start(file, path, false);
    if (descriptor < 0) {
        struct error *error = cannot_write(errno, path);
        output_file_discard(file);
        return error;
    }
    file->stream = fdopen(descriptor, "w");
    if (!file->stream)
        out_of_memory();
    return NULL;
}

static int give_name(const struct output_file *file) {
    const char *from = file->state->temporary, *to = file->state->target;
    int result =
        renameat2(AT_FDCWD, from, AT_FDCWD, to, file->never_replaces ? RENAME_NOREPLACE : 0);
    return result && errno == EINVAL ? rename(from, to) : result; /* NFS lacks the flag */
}

struct error *output_file_commit(struct output_file *file) {
    struct output_file_state *state = file->state;
    int number = fflush(file->stream) != 0 || ferror(file->stream) ? errno ?: EIO : 0;
    if (fclose(TAKE(file->stream)) != 0 && !number)
        number = errno;
    if (!number && state->temporary) {
        if (give_name(file) == 0)
            free(TAKE(state->temporary));
        else
            number = errno;
    }
    struct error *error = number ? cannot_write(number, state->path) : NULL;
    output_file_discard(file);
    return error;
}

void output_file_discard(struct output_file *file) {
    if (file->stream)
        fclose(file->stream);
    if (file->state) {
        if (file->state->temporary)
            unlink(file->state->temporary);
        auto_close(&file->state->lock);
        free(file->state->temporary);
        free(file->state->target);
        free(file->state->path);
        free(file->state);
    }
    *file = (struct output_file){0};
}

struct error *output_file_make_folders(const char *path) {
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        AUTO(free) char *folder = xstrndup(path, slash - path);
        if (mkdir(folder, 0777) == 0)
            (void)!lchown(folder, sudo_id("SUDO_UID"), sudo_id("SUDO_GID"));
        else if (errno != EEXIST)
            return error_system(errno, "cannot create the folder %s", folder);
    }
    return NULL;
}

void output_file_sweep(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name, *noise = name + strlen(TEMPORARY_PREFIX);
        if (!text_starts_with(name, TEMPORARY_PREFIX) || strlen(noise) < 8 ||
            noise[strspn(noise, "0123456789abcdef")])
            continue;
        AUTO(close)
        int file = openat(dirfd(entries), name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0)
            unlinkat(dirfd(entries), name, 0);
    }
    closedir(entries);
}
