/* Known waits. Usage: waits KIND SECONDS */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

#define ROUND 0.2

static double seconds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static inline __attribute__((always_inline)) void nap(double length) {
    usleep((useconds_t)(length * 1e6));
}

FRAME static void sleep_half(void) {
    nap(ROUND / 2);
}

FRAME static void sleep_quarter(void) {
    nap(ROUND / 4);
}

FRAME static void compute_quarter(void) {
    burn(ROUND / 4);
}

#define TIMED(total, call)                                                                         \
    ((total) -= seconds_on(CLOCK_MONOTONIC), (call), (total) += seconds_on(CLOCK_MONOTONIC))

/* Prints how long each part really took, which is longer on a busy machine. */
static void split(void) {
    double half = 0, quarter = 0, computing = 0;
    for (int round = 0; round < seconds / ROUND; round++) {
        TIMED(half, sleep_half());
        TIMED(quarter, sleep_quarter());
        TIMED(computing, compute_quarter());
    }
    printf("%f %f %f\n", half, quarter, computing);
}

/* Its frame can be left only through the frame pointer. */
FRAME static void wait_for_ever(size_t room) {
    volatile char *local = __builtin_alloca(room);
    local[0] = 0;
    for (;;)
        pause();
}

FRAME static void *never_woken(void *unused) {
    prctl(PR_SET_NAME, "sleeper");
    wait_for_ever(100);
    return NULL;
}

static void forever(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, never_woken, NULL);
    nap(0.05);
    puts("ready");
    fflush(stdout);
    for (int round = 0; round < seconds / ROUND * 4; round++)
        sleep_quarter();
}

FRAME static void *wait_for_lock(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return NULL;
}

FRAME static void *wait_for_byte(void *unused) {
    char byte;
    return read(there[0], &byte, 1) == 1 ? NULL : there;
}

FRAME static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

FRAME static void send_byte(void) {
    if (write(there[1], "", 1) != 1)
        abort();
}

static void contend(void) {
    pthread_t locker, reader;
    pthread_mutex_lock(&lock);
    pthread_create(&locker, NULL, wait_for_lock, NULL);
    pthread_create(&reader, NULL, wait_for_byte, NULL);
    nap(seconds);
    release_lock();
    send_byte();
    pthread_join(locker, NULL);
    pthread_join(reader, NULL);
}

FRAME static void *compete(void *unused) {
    burn(seconds);
    return NULL;
}

static void crowd(void) {
    pthread_t other;
    pthread_create(&other, NULL, compete, NULL);
    compete(NULL);
    pthread_join(other, NULL);
}

FRAME static void *pong(void *unused) {
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return NULL;
}

/* Prints the number of round trips, their time, and the CPU time. */
FRAME static void ping(void) {
    pthread_t other;
    pthread_create(&other, NULL, pong, NULL);
    long trips = 0;
    double start = seconds_on(CLOCK_MONOTONIC);
    for (char byte = 0; seconds_on(CLOCK_MONOTONIC) < start + seconds; trips++) {
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            abort();
    }
    printf("%ld %f %f\n", trips, seconds_on(CLOCK_MONOTONIC) - start,
           seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}

/* The parent is held inside clone until the child's exec, which waits for a writer first. */
FRAME static void spawn_slowly(void) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0);
    pid_t child;
    if (posix_spawnp(&child, "true", &actions, NULL, (char *[]){"true", NULL}, environ) != 0)
        abort();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"split", split}, {"forever", forever}, {"contend", contend},
                 {"crowd", crowd}, {"ping", ping},       {"spawn", spawn_slowly}};
    seconds = argument(argc, argv, 2, 1);
    if (argc < 2 || pipe(there) != 0 || pipe(back) != 0)
        return 2;
    for (size_t at = 0; at < sizeof(kinds) / sizeof(kinds[0]); at++) {
        if (strcmp(argv[1], kinds[at].name) == 0)
            kinds[at].run();
    }
    return 0;
}
