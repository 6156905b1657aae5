/* churn SECONDS PROGRAM: runs a copy of PROGRAM that was never seen before, again and again. Prints
 * the CPU time that it and they used, and their number. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static double cpu_seconds(int who) {
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv) {
    static const char build_id_note[] = "\x14\0\0\0\x03\0\0\0GNU";
    struct stat status;
    int original = argc == 3 ? open(argv[2], O_RDONLY | O_CLOEXEC) : -1;
    if (original < 0 || fstat(original, &status) != 0)
        return 2;
    char *bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, original, 0);
    char *note = memmem(bytes, status.st_size, build_id_note, sizeof(build_id_note));
    if (!note)
        return 2;

    long count = 0;
    for (double end = seconds_on(CLOCK_MONOTONIC) + argument(argc, argv, 1, 1);
         seconds_on(CLOCK_MONOTONIC) < end; count++) {
        char path[4096];
        snprintf(path, sizeof(path), "%s-%ld", argv[2], count);
        memcpy(note + sizeof(build_id_note), &count, sizeof(count));
        int copy = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
        if (write(copy, bytes, status.st_size) != status.st_size || close(copy) != 0)
            return 1;
        if (fork() == 0)
            _exit(execl(path, path, "0.02", NULL));
        wait(NULL);
        unlink(path);
        usleep(150000);
    }
    printf("%f %ld\n", cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN), count);
    return 0;
}
