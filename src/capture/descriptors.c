#include "capture/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "capture/bpf.h"
#include "capture/cpu_list.h"
#include "capture/perf_open.h"

struct scope {
    int task; /* or a cgroup's descriptor, or -1 for all */
    unsigned long flags;
    bool inherits;
    bool overhears; /* which sources it is for */
};

static struct error *explain(int number, const struct source *source) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (number == EMFILE)
        return error_new("scorch needs several descriptors for each thread on each CPU, and the "
                         "hard limit on open files is %llu: raise ulimit -n%s",
                         (unsigned long long)files.rlim_cur,
                         geteuid() ? ", or run scorch with sudo" : "");
    if (source && (number == ENOENT || number == EOPNOTSUPP))
        return error_new("this machine cannot sample %s; virtual machines often have no hardware "
                         "counters: scorch doctor lists what there is",
                         source->name);
    if (source && number == EINVAL && source->attributes.type != PERF_TYPE_SOFTWARE)
        return error_new("this machine cannot sample %s: some events can only be counted, or take "
                         "no :u, :k or :p",
                         source->name);
    return error_system(number, "cannot open the event %s", source ? source->name : "for mappings");
}

static struct perf_event_attr sideband_attributes(void) {
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.mmap = attributes.mmap2 = 1;
    attributes.comm = attributes.comm_exec = 1;
    attributes.task = 1;
    return attributes;
}

static struct error *connect_programs(const struct descriptors *descriptors, struct source *source,
                                      int file, uint32_t cpu) {
    if ((source->output_map && !bpf_put(source->output_map, cpu, &file)) ||
        (source->program && ioctl(file, PERF_EVENT_IOC_SET_BPF, source->program) != 0))
        return explain(errno, source);
    /* It belongs to the tracepoint, and would run once more for each attachment. */
    source->program = 0;
    /* Tracepoints and probes refuse it, and do without. */
    if (descriptors->sample_program >= 0 && !source->overhears)
        ioctl(file, PERF_EVENT_IOC_SET_BPF, descriptors->sample_program);
    return NULL;
}

static struct error *open_one(struct descriptors *descriptors, struct source *source,
                              struct scope scope, size_t place) {
    const struct rings *rings = descriptors->rings;
    struct perf_event_attr sideband = sideband_attributes();
    struct perf_event_attr *attributes = source ? &source->attributes : &sideband;
    attributes->inherit = scope.inherits;
    int file = perf_open(attributes, scope.task, (int)rings->cpus.items[place], scope.flags);
    if (file < 0)
        return explain(errno, source);
    vector_push(&descriptors->all, (struct descriptor){file, source});

    uint64_t id;
    int ring = rings->owners[rings_index(rings, source ? RING_SAMPLES : RING_SIDEBAND, place)];
    if (ioctl(file, PERF_EVENT_IOC_SET_OUTPUT, ring) != 0 ||
        ioctl(file, PERF_EVENT_IOC_ID, &id) != 0)
        return explain(errno, source);
    if (source)
        intmap_put(&descriptors->source_by_id, id, source);
    return source ? connect_programs(descriptors, source, file, rings->cpus.items[place]) : NULL;
}

static struct error *open_sideband(struct descriptors *descriptors, struct scope scope) {
    for (size_t place = 0; place < descriptors->rings->cpus.count; place++)
        TRY(open_one(descriptors, NULL, scope, place));
    return NULL;
}

static struct error *open_sources(struct descriptors *descriptors, struct scope scope) {
    const id_list *wanted = &descriptors->plan->target.cpus, *cpus = &descriptors->rings->cpus;
    for (size_t place = 0; place < cpus->count; place++) {
        if (wanted->count && !id_list_has(wanted, cpus->items[place]))
            continue;
        VECTOR_EACH(source, &descriptors->plan->sources) {
            if (source->overhears == scope.overhears &&
                (!source->cpus || id_list_has(source->cpus, cpus->items[place])))
                TRY(open_one(descriptors, source, scope, place));
        }
    }
    return NULL;
}

struct error *descriptors_open_overhearing(struct descriptors *descriptors) {
    return open_sources(descriptors, (struct scope){.task = -1, .overhears = true});
}

struct error *descriptors_open_per_cpu(struct descriptors *descriptors) {
    const char *cgroup = descriptors->plan->target.cgroup;
    AUTO(close) int folder = cgroup ? open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (cgroup && folder < 0)
        return error_system(errno, "cannot open the cgroup %s", cgroup);
    struct scope scope = {.task = folder, .flags = cgroup ? PERF_FLAG_PID_CGROUP : 0};
    struct error *error = open_sideband(descriptors, scope);
    if (error && cgroup)
        return error_wrap(error, "%s is not in the hierarchy that perf events follow", cgroup);
    return error ? error : open_sources(descriptors, scope);
}

struct error *descriptors_open_for_task(struct descriptors *descriptors, uint32_t tid,
                                        bool is_sampled) {
    struct scope scope = {.task = (int)tid, .inherits = true};
    TRY(open_sideband(descriptors, scope));
    scope.inherits = !id_list_has(&descriptors->plan->target.tids, tid);
    return is_sampled ? open_sources(descriptors, scope) : NULL;
}

void descriptors_enable(const struct descriptors *descriptors, bool enabled) {
    VECTOR_EACH(descriptor, &descriptors->all) {
        if (descriptor->source)
            ioctl(descriptor->file, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

struct event_totals descriptors_read(const struct descriptors *descriptors) {
    struct event_totals totals = {0};
    VECTOR_EACH(descriptor, &descriptors->all) {
        struct {
            uint64_t count, lost;
        } values = {0};
        if (read(descriptor->file, &values, sizeof(values)) < 0)
            continue;
        const struct source *source = descriptor->source;
        *(source ? &totals.lost_samples : &totals.lost_sideband) += values.lost;
        if (source && source->attributes.type == PERF_TYPE_SOFTWARE &&
            source->attributes.config == PERF_COUNT_SW_CPU_CLOCK)
            totals.cpu_clock_ns += values.count;
    }
    return totals;
}

void descriptors_close(struct descriptors *descriptors) {
    VECTOR_EACH(descriptor, &descriptors->all)
        close(descriptor->file);
    vector_free(&descriptors->all);
    intmap_free(&descriptors->source_by_id);
}
