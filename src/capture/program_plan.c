#include "capture/program_plan.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

#include "bpf/heap_gate.h"
#include "bpf/sampling.h"
#include "capture/kernel_version.h"
#include "unwind/arch.h"

#define MIB (UINT64_C(1) << 20)
#define SMALLEST_COPY_RING (8 * MIB)
#define LARGEST_COPY_RING (64 * MIB)
#define FEWEST_TIMED_THREADS 16384

typedef VECTOR(const char *) name_list;

/* Only its address matters: no signal is ever handled on it. */
static char unused_signal_stack[1 << 16];

const char *program_for_source(const struct source *source) {
    if (source->is_heap_lane)
        return "scorch_heap";
    return source->attributes.type != PERF_TYPE_TRACEPOINT ? "scorch_overflow"
           : source->is_probe                              ? "scorch_probe"
           : source->is_kernel_probe                       ? "scorch_kprobe"
                                                           : "scorch_tracepoint";
}

static enum route choose_route(const struct capture_plan *plan, const struct source *source,
                               bool times_waits) {
    const struct perf_event_attr *attributes = &source->attributes;
    if (times_waits && source->stands_in_for_timing)
        return ROUTE_UNUSED;
    /* A tracepoint's program would run at each hit, and not just at the kernel's few samples. */
    bool is_tracepoint = attributes->type == PERF_TYPE_TRACEPOINT;
    if (source->is_system_wide || (is_tracepoint && attributes->freq) ||
        (plan->follows_tasks && !is_tracepoint))
        return ROUTE_PLAIN;
    /* Only the event itself knows these. */
    const uint64_t own = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR;
    if (source->can_be_thinned && !(attributes->sample_type & own) && !attributes->precise_ip)
        return ROUTE_RELAYED;
    if (is_tracepoint && !(source->is_probe && attributes->sample_stack_user))
        return ROUTE_PLAIN;
    return ROUTE_DIRECT;
}

bool program_plan_has_copies(const struct capture_plan *plan) {
    VECTOR_EACH(source, &plan->sources) {
        if (source->attributes.sample_stack_user &&
            choose_route(plan, source, false) != ROUTE_PLAIN)
            return true;
    }
    return false;
}

static void find_namespace(struct sampling_settings *settings) {
    enum { KERNEL_MINOR_BITS = 20 };
    struct stat space;
    if (procfs_in_first_pid_namespace() || stat("/proc/self/ns/pid", &space) != 0)
        return;
    settings->namespace_device =
        (uint64_t)major(space.st_dev) << KERNEL_MINOR_BITS | minor(space.st_dev);
    settings->namespace_inode = space.st_ino;
}

static struct sampling_settings usual_settings(const struct capture_plan *plan) {
    struct utsname system;
    uname(&system);
    uint64_t top = UINT64_C(1) << (64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0)));
    struct sampling_settings settings = {
        .lowest_main_stack = top - MAIN_STACK_REGION,
        .own_thread_pointer = (uintptr_t)__builtin_thread_pointer(),
        .own_signal_stack = (uintptr_t)unused_signal_stack,
        .period = 1,
        .min_block = plan->waits.min_block,
        .thins_evenly = plan->waits.are_wanted,
        .sharers = MAX(plan->sharers, 1),
        .reads_safely_in_kernel = kernel_reads_user_memory_safely(&system),
    };
    prctl(PR_GET_TID_ADDRESS, &settings.own_tid_address);
    find_namespace(&settings);
    memset(settings.cpus, plan->target.cpus.count ? 0 : UINT8_MAX, sizeof(settings.cpus));
    VECTOR_EACH(cpu, &plan->target.cpus)
        settings.cpus[*cpu % CPU_LIMIT / 64] |= UINT64_C(1) << *cpu % 64;
    return settings;
}

static uint64_t size_copy_ring(size_t cpu_count) {
    uint64_t size = SMALLEST_COPY_RING;
    while (size < cpu_count * 2 * MIB && size < LARGEST_COPY_RING)
        size *= 2;
    return size;
}

static uint32_t threads_to_time(void) {
    /* The fourth field is "running/all", and counts the whole machine in any namespace. */
    AUTO(free) char *load = NULL;
    AUTO(fclose) FILE *file = fopen("/proc/loadavg", "re");
    const char *slash = file && getline(&load, &(size_t){0}, file) > 0 ? strchr(load, '/') : NULL;
    return FEWEST_TIMED_THREADS + (slash ? 2 * strtoul(slash + 1, NULL, 10) : 0);
}

static bool enter_cgroup(const struct bundle *bundle, const char *path) {
    AUTO(close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return map_put(bundle_map(bundle, "cgroup"), &(uint32_t){0}, &folder);
}

static void find_task_fields(const struct bundle *bundle) {
    sigset_t all, mask;
    stack_t known = {.ss_sp = unused_signal_stack, .ss_size = sizeof(unused_signal_stack)}, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    if (sigaltstack(&known, &before) == 0) {
        bundle_run(bundle, "scorch_find_fields");
        sigaltstack(&before, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* The ways to hear that a thread is back on a CPU, and none. */
enum resume_hook { HOOK_TRACEPOINT, HOOK_FUNCTION, HOOK_NONE };

static const char *waking_program(const struct capture_plan *plan) {
    return plan->waits.tells_wakers ? "scorch_waker" : "scorch_wake";
}

static const char *resume_program(enum resume_hook hook) {
    return hook == HOOK_TRACEPOINT ? "scorch_resume" : "scorch_switched";
}

static bool attach_timing(struct bundle *bundle, const struct capture_plan *plan,
                          enum resume_hook hook) {
    const char *resume = resume_program(hook);
    bool hears_resume =
        hook == HOOK_TRACEPOINT
            ? bundle_attach_to_tracepoint(bundle, resume, "sched_exit_tp")
            : bundle_attach_to_function(bundle, resume, "finish_task_switch.isra.0") ||
                  bundle_attach_to_function(bundle, resume, "finish_task_switch");
    return hears_resume && bundle_attach_to_tracepoint(bundle, "scorch_leave", "sched_switch") &&
           bundle_attach_to_tracepoint(bundle, waking_program(plan), "sched_waking") &&
           bundle_attach_to_tracepoint(bundle, "scorch_exit", "sched_process_exit");
}

static struct bundle *load_with(struct capture_plan *plan, size_t cpu_count, enum resume_hook hook,
                                uint64_t *copy_ring_size) {
    struct sampling_settings settings = usual_settings(plan);
    bool times_waits = hook != HOOK_NONE, hears_everyone = times_waits;
    settings.times_waits = times_waits;
    settings.times_locks = times_waits && plan->waits.are_for_locks;
    AUTO_VECTOR name_list programs = {0};
    VECTOR_EACH(source, &plan->sources) {
        enum route route = choose_route(plan, source, times_waits);
        if (route != ROUTE_PLAIN)
            settings.dump_size = MAX(settings.dump_size, source->attributes.sample_stack_user);
        if (route != ROUTE_RELAYED && route != ROUTE_DIRECT)
            continue;
        vector_push(&programs, program_for_source(source));
        if (route == ROUTE_RELAYED && source->attributes.type == PERF_TYPE_TRACEPOINT) {
            settings.period = source->attributes.sample_period;
            hears_everyone = true;
        }
    }
    const char *timing[] = {"scorch_leave", resume_program(hook), waking_program(plan),
                            "scorch_exit"};
    for (size_t at = 0; times_waits && at < ARRAY_LENGTH(timing); at++)
        vector_push(&programs, timing[at]);
    if (settings.times_locks) {
        vector_push(&programs, "scorch_contend");
        vector_push(&programs, "scorch_acquire");
    }
    if (!programs.count)
        return NULL;
    settings.checks_cgroup = hears_everyone && plan->target.cgroup;
    if (plan->extends_stacks && settings.dump_size) {
        settings.copy_ring_size = size_copy_ring(cpu_count);
        vector_push(&programs, "scorch_find_fields");
    }
    vector_push(&programs, NULL);

    const struct map_size sizes[] = {
        {"relays", get_nprocs_conf() * RELAY_KINDS},
        {"copies", settings.copy_ring_size ?: (uint64_t)sysconf(_SC_PAGESIZE)},
        {"threads", times_waits ? threads_to_time() : 1},
        {"heap_gate", plan->heap_gate != NULL},
        {"heap_threads", plan->heap_gate ? threads_to_time() : 1},
        {"heap_calls", plan->heap_gate ? threads_to_time() : 1},
        {"heap_blocks", plan->heap_gate ? HEAP_FOLLOWED_LIMIT : 1},
        {"go_remainders", plan->heap_gate ? GO_REMAINDER_LIMIT : 1},
        {0},
    };
    AUTO(bundle_free)
    struct bundle *bundle = bundle_load(&(struct bundle_request){
        BUNDLE_SAMPLING, &settings, sizeof(settings), programs.items, sizes});
    if (!bundle || (settings.checks_cgroup && !enter_cgroup(bundle, plan->target.cgroup)) ||
        (plan->heap_gate &&
         !map_put(bundle_map(bundle, "heap_gate"), &(uint32_t){0}, plan->heap_gate)) ||
        (times_waits && !attach_timing(bundle, plan, hook)))
        return NULL;
    if (settings.copy_ring_size)
        find_task_fields(bundle);
    VECTOR_EACH(source, &plan->sources)
        source->route = choose_route(plan, source, times_waits);
    plan->waits.are_timed = times_waits;
    /* Linux 5.19. The end comes first, so that no contention is left open. */
    plan->waits.sees_kernel_locks =
        settings.times_locks &&
        bundle_attach_to_tracepoint(bundle, "scorch_acquire", "contention_end") &&
        bundle_attach_to_tracepoint(bundle, "scorch_contend", "contention_begin");
    *copy_ring_size = settings.copy_ring_size;
    return TAKE(bundle);
}

struct bundle *program_plan_load(struct capture_plan *plan, size_t cpu_count,
                                 uint64_t *copy_ring_size) {
    struct bundle *bundle = NULL;
    for (enum resume_hook hook = plan->waits.are_wanted ? HOOK_TRACEPOINT : HOOK_NONE;
         !bundle && hook <= HOOK_NONE; hook++)
        bundle = load_with(plan, cpu_count, hook, copy_ring_size);
    return bundle;
}
