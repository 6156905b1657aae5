#include "inject/channel.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define MAPPED_SIZE (INJECTED_CONTROL_SIZE + INJECTED_RING_SIZE)
#define TOLD_TEXTS 4096

enum connection { UNTRIED, OPEN, CLOSED };

/* The kernel zeroes this in a child, however it was forked: it then has no ring and a free lock. */
struct channel {
    pthread_mutex_t lock;
    _Atomic enum connection connection;
    struct injected_control *control;
    uint8_t *records;
    uint64_t head;
    uint64_t tail_seen, tail_seen_at;
    uint64_t told[TOLD_TEXTS];
};

struct channel_settings channel_settings;
static struct channel *channel;
static _Atomic bool is_muted; /* unlike the channel, a child inherits it */
static enum ring_use ring_use;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static __thread struct {
    bool is_inside;
    int saved_errno;
} thread;

/* Newer headers turn strtoull into a function that older C libraries lack. */
static uint64_t take_number(const char **text) {
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    *text += **text == ' ';
    return number;
}

bool channel_prepare(const char *variable, enum ring_use use) {
    int saved_errno = errno;
    const char *settings = getenv(variable);
    Dl_info self;
    if (!settings || !dladdr(&address, &self))
        return false;
    ring_use = use;
    channel_settings.period = take_number(&settings);
    channel_settings.wants_lines = take_number(&settings);
    snprintf(address.sun_path, sizeof(address.sun_path), "%s" INJECTED_SOCKET_ENDING,
             self.dli_fname);
    void *memory =
        mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED && madvise(memory, sizeof(*channel), MADV_WIPEONFORK) == 0)
        channel = memory;
    errno = saved_errno;
    return channel;
}

/* The C library's wrappers are points of cancellation, and we hold a lock. */
static void close_file(int file) {
    syscall(SYS_close, file);
}

static int call_scorch(void) {
    int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line < 0 || syscall(SYS_connect, line, &address, sizeof(address)) == 0)
        return line;
    int failure = errno;
    close_file(line);
    errno = failure;
    return -1;
}

static bool send_file(int line, int file) {
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(file))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = sizeof(rights)};
    struct cmsghdr *header = (struct cmsghdr *)rights;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(file)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &file, sizeof(file));
    return syscall(SYS_sendmsg, line, &message, MSG_NOSIGNAL) == 1;
}

/* A memfd counts as a file, and growing one past the limit raises SIGXFSZ. */
static bool may_make_ring(void) {
    uint64_t limit[2];
    return syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, limit) == 0 && limit[0] >= MAPPED_SIZE;
}

static bool share_ring(int line, int file) {
    if (!may_make_ring() || ftruncate(file, MAPPED_SIZE) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    int flags = MAP_SHARED | (ring_use == RING_AT_ONCE ? MAP_POPULATE : 0);
    uint8_t *memory = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, flags, file, 0);
    if (memory == MAP_FAILED)
        return false;
    if (madvise(memory, MAPPED_SIZE, MADV_DONTFORK) != 0 ||
        madvise(memory, MAPPED_SIZE, MADV_DONTDUMP) != 0 || !send_file(line, file)) {
        munmap(memory, MAPPED_SIZE);
        return false;
    }
    channel->control = (struct injected_control *)memory;
    channel->records = memory + INJECTED_CONTROL_SIZE;
    return true;
}

static bool connect_ring(void) {
    int line = call_scorch();
    if (line < 0)
        return false;
    int file = (int)syscall(SYS_memfd_create, "scorch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_shared = file >= 0 && share_ring(line, file);
    if (file >= 0)
        close_file(file);
    close_file(line);
    return is_shared;
}

/* A scorch that was killed could not say so. One that is merely stopped still has its socket. */
static bool scorch_is_gone(void) {
    uint64_t tail = channel->control->tail, now = clock_now();
    bool has_moved = tail != channel->tail_seen || tail == channel->head;
    if (!has_moved && now - channel->tail_seen_at < SECOND)
        return false;
    channel->tail_seen = tail;
    channel->tail_seen_at = now;
    if (has_moved)
        return false;
    int line = call_scorch();
    if (line >= 0)
        close_file(line);
    return line < 0 && (errno == ECONNREFUSED || errno == ENOENT);
}

bool channel_lock(void) {
    if (channel_has_ended() || thread.is_inside)
        return false;
    thread.is_inside = true;
    thread.saved_errno = errno;
    pthread_mutex_lock(&channel->lock);
    if (is_muted) {
        channel->connection = CLOSED;
    } else if (channel->connection == UNTRIED) {
        channel->connection = connect_ring() ? OPEN : CLOSED;
    } else if (channel->connection == OPEN && (channel->control->is_closed || scorch_is_gone())) {
        channel->connection = CLOSED;
        munmap(channel->control, MAPPED_SIZE);
    }
    if (channel->connection == OPEN)
        return true;
    channel_unlock();
    return false;
}

void channel_unlock(void) {
    pthread_mutex_unlock(&channel->lock);
    errno = thread.saved_errno;
    thread.is_inside = false;
}

bool channel_is_open(void) {
    bool is_open = channel_lock();
    if (is_open)
        channel_unlock();
    return is_open;
}

bool channel_has_ended(void) {
    return !channel || is_muted || channel->connection == CLOSED;
}

bool channel_was_refused(void) {
    return channel_has_ended() && !is_muted && !(channel && channel->control);
}

bool channel_mute(void) {
    if (atomic_exchange(&is_muted, true))
        return false;
    /* Waits for a thread that is at work. */
    if (channel && !thread.is_inside) {
        pthread_mutex_lock(&channel->lock);
        pthread_mutex_unlock(&channel->lock);
    }
    return true;
}

void channel_count_dropped(void) {
    channel->control->dropped++;
}

static struct injected_header *record_at_head(void) {
    return (struct injected_header *)(channel->records + channel->head % INJECTED_RING_SIZE);
}

struct injected_header *channel_begin(enum injected_type type, const void *body, size_t body_size,
                                      size_t extra) {
    size_t size = sizeof(struct injected_header) + padded_to_words(body_size);
    uint64_t before_end = INJECTED_RING_SIZE - channel->head % INJECTED_RING_SIZE;
    uint64_t padding = size + extra > before_end ? before_end : 0;
    uint64_t used = channel->head - channel->control->tail;
    if (used + padding + size + extra > (extra ? INJECTED_RING_SIZE / 4 * 3 : INJECTED_RING_SIZE))
        return NULL;
    if (padding) {
        record_at_head()->size = padding;
        record_at_head()->type = INJECTED_PADDING;
        channel->head += padding;
    }
    struct injected_header *record = record_at_head();
    *record = (struct injected_header){
        .size = size, .type = type, .time = clock_now(), .body_size = padded_to_words(body_size)};
    memcpy(record + 1, body, body_size);
    return record;
}

void channel_commit(struct injected_header *record, size_t extra) {
    record->size += extra;
    channel->head += record->size;
    atomic_store_explicit(&channel->control->head, channel->head, memory_order_release);
}

bool channel_write(enum injected_type type, const void *body, size_t body_size) {
    struct injected_header *record = channel_begin(type, body, body_size, 0);
    if (record)
        channel_commit(record, 0);
    else
        channel_count_dropped();
    return record;
}

uint64_t channel_text(const char *text) {
    static struct {
        uint64_t hash;
        char text[INJECTED_TEXT_LIMIT];
    } body;
    size_t length = strnlen(text, INJECTED_TEXT_LIMIT - 1);
    body.hash = hash_bytes(text, length);
    uint64_t *told = &channel->told[body.hash % TOLD_TEXTS];
    if (*told != body.hash) {
        memcpy(body.text, text, length);
        body.text[length] = '\0';
        if (channel_write(INJECTED_TEXT, &body, sizeof(body.hash) + length + 1))
            *told = body.hash;
    }
    return body.hash;
}

void channel_send(enum injected_type type, const void *body, size_t body_size) {
    if (!channel_lock())
        return;
    channel_write(type, body, body_size);
    channel_unlock();
}

void channel_status(enum injected_state state, const char *detail, uint32_t count) {
    if (!channel_lock())
        return;
    struct injected_status status = {state, count, channel_text(detail)};
    channel_write(INJECTED_STATUS, &status, sizeof(status));
    channel_unlock();
}

/* atexit is in a static part of the C library, which we are not linked with. */
int register_at_exit(void (*function)(void *), void *argument,
                     void *library) __asm__("__cxa_atexit");

void run_at_exit(void (*function)(void *)) {
    register_at_exit(function, NULL, NULL);
}
