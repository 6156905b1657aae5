/* Preloaded into scorch, it damages some of what is read from other processes, or with
 * FORBIDS refuses it all, as Yama does. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Enough to get through the VM's description of itself. */
#define READS_LEFT_ALONE 6000

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags) {
#ifdef FORBIDS
    errno = EPERM;
    return -1;
#endif
    static _Thread_local unsigned reads, seed;
    ssize_t copied =
        syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
    if (copied <= 0 || ++reads < READS_LEFT_ALONE || rand_r(&seed) % 8)
        return copied;
    unsigned char *bytes = local->iov_base;
    for (size_t count = 1 + local->iov_len / 64; count; count--)
        bytes[rand_r(&seed) % local->iov_len] = rand_r(&seed);
    return copied;
}
