#include "capture/capture.h"

#include <errno.h>

#include "capture/cpu_list.h"
#include "capture/file_limit.h"
#include "capture/probe_table.h"
#include "capture/program_plan.h"
#include "capture/sampler.h"
#include "capture/timer.h"
#include "note/kinds/heap.h"
#include "note/kinds/kernel.h"
#include "note/kinds/targets.h"

#define ATTACH_ROUNDS 16
#define LARGEST_RECORD UINT16_MAX
#define RECORD_WITHOUT_STACK 1024

struct capture {
    struct capture_plan *plan;
    struct rings rings;
    struct descriptors descriptors;
    struct sample_program program;
    struct probe_table frame_probes;
    struct tracker tracker;
    struct sampler sampler;
    size_t attached_threads;
};

static struct error *check_task(uint32_t id, const char *noun) {
    struct task_status status;
    if (!procfs_task_status(id, 0, &status))
        return error_new("there is no %s %u", noun, id);
    if (status.state == 'Z' && status.thread_count <= 1)
        return error_new("%s %u has already exited", noun, id);
    return NULL;
}

static struct error *check_target(const struct target *target, const struct perf_rights *rights) {
    if (!procfs_is_ours())
        return error_new("/proc is not mounted, or is that of another PID namespace: mount it, as "
                         "unshare --mount-proc does");
    if ((target->is_everything || target->cgroup) && !rights->whole_machine)
        return perf_needs_privilege(target->cgroup ? "profiling a cgroup" : "profiling whole CPUs",
                                    0);
    AUTO_VECTOR id_list online = cpu_list_online();
    VECTOR_EACH(cpu, &target->cpus) {
        if (!id_list_has(&online, *cpu))
            return error_new("there is no CPU %u online; the highest is %u", *cpu,
                             *vector_last(&online));
    }
    VECTOR_EACH(pid, &target->pids) {
        TRY(check_task(*pid, "process"));
        long owner = procfs_status_number(*pid, "Tgid");
        if (owner > 0 && owner != *pid)
            return note_error(ERROR_PID_IS_THREAD, FIGURE(tid, *pid), FIGURE(pid, owner));
    }
    VECTOR_EACH(tid, &target->tids)
        TRY(check_task(*tid, "thread"));
    return NULL;
}

static void choose_routes(struct capture *capture, const struct perf_rights *rights) {
    struct capture_plan *plan = capture->plan;
    struct sample_program *program = &capture->program;
    if (rights->whole_machine)
        sample_program_load(program, plan, capture->rings.cpus.count);
    if (program->copy_ring_size &&
        !copies_open(&capture->sampler.copies, bundle_map(program->bundle, "copies"),
                     program->copy_ring_size))
        program->copy_ring_size = 0;
    const struct source *first = plan->sources.items;
    if (first && first->route == ROUTE_RELAYED && !first->is_probe)
        plan->follows_tasks = false;

    const struct target *target = &plan->target;
    bool is_per_cpu = capture->sampler.is_per_cpu = rights->whole_machine && !plan->follows_tasks;
    capture->tracker.admits_strangers =
        target->is_everything || target->cgroup ||
        (!is_per_cpu && !target->ignores_children && !target->tids.count);
}

static void complete_sources(struct capture *capture, const struct perf_rights *rights) {
    /* Where nothing else reaches deeper, the dump is as large as the kernel allows. */
    enum { LARGEST_DUMP = 65528 };
    struct sampler *sampler = &capture->sampler;
    uint32_t dump_size = 0;
    bool is_bounded = true;
    sampler->rate = !capture->plan->sources.count; /* the smallest rings do for the sideband */
    VECTOR_EACH(source, &capture->plan->sources) {
        struct perf_event_attr *attributes = &source->attributes;
        perf_add_common_attributes(attributes);
        attributes->disabled = 1;
        attributes->exclude_kernel |= !rights->kernel;
        attributes->exclude_callchain_kernel |= !rights->kernel;
        attributes->wakeup_events = source->rate ? 1 : 0;
        if (source->rate && attributes->sample_stack_user && capture->plan->extends_stacks &&
            !capture->program.copy_ring_size)
            attributes->sample_stack_user = LARGEST_DUMP;
        if (source_is_timer(source))
            timer_fit_budget(source, capture->plan->sharers);
        /* With this field, the kernel samples each software event, whatever the period. */
        if (source_has_gears(source))
            attributes->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
        dump_size = MAX(dump_size, attributes->sample_stack_user);
        sampler->rate += source->rate;
        is_bounded &= source->rate != 0;
    }
    sampler->rate = is_bounded ? sampler->rate : 0;
    sampler->record_size = MIN(dump_size + RECORD_WITHOUT_STACK, LARGEST_RECORD);
}

static struct error *forbidden(uint32_t pid) {
    return error_new("process %u belongs to another user, or has changed its privileges: profiling "
                     "it needs root, or CAP_PERFMON with CAP_SYS_PTRACE: run scorch with sudo",
                     pid);
}

static struct error *attach_thread(struct capture *capture, uint32_t pid, uint32_t tid,
                                   note_list *notes) {
    const struct target *target = &capture->plan->target;
    const struct member *member = intmap_get(&capture->tracker.members, pid);
    bool is_partial = member && member->is_partial;
    AUTO(error_free)
    struct error *error = descriptors_open_for_task(&capture->descriptors, tid,
                                                    !is_partial || id_list_has(&target->tids, tid));
    capture->attached_threads += !error;
    if (!error || error->number == ESRCH)
        return NULL;
    if (error->number != EACCES && error->number != EPERM)
        return TAKE(error);
    if (is_partial || id_list_has(&target->pids, pid))
        return forbidden(pid);
    if (!target->is_own_processes)
        note_add(notes, target->name ? NOTE_NAMED_FORBIDDEN : NOTE_CHILDREN_FORBIDDEN);
    return NULL;
}

/* Threads appear while we attach. Those that a fork record names have inherited their events. */
static struct error *attach_threads(struct capture *capture, note_list *notes) {
    CLEANUP(intmap_free) struct intmap covered = {0};
    struct error *error = NULL;
    capture->tracker.forked = &covered;
    for (size_t round = 0, attached = 1; attached && !error && round < ATTACH_ROUNDS; round++) {
        attached = 0;
        AUTO_VECTOR id_list processes = tracker_find_processes(&capture->tracker);
        VECTOR_EACH(pid, &processes) {
            if (!intmap_get(&capture->tracker.members, *pid))
                tracker_adopt(&capture->tracker, *pid);
            AUTO_VECTOR id_list threads = procfs_threads(*pid);
            sampler_drain(&capture->sampler);
            VECTOR_EACH(tid, &threads) {
                if (error || intmap_put(&covered, *tid, INTMAP_PRESENT))
                    continue;
                error = attach_thread(capture, *pid, *tid, notes);
                attached += !capture->plan->target.launched;
            }
        }
    }
    capture->tracker.forked = NULL;
    return error;
}

/* Only events per CPU hear of the processes that start later. */
static struct error *judge_matches(const struct capture *capture, note_list *notes) {
    struct figure pattern = FIGURE(pattern, capture->plan->target.name->text);
    bool has_matches = capture->tracker.members.count;
    if (capture->sampler.is_per_cpu) {
        if (!has_matches)
            note_add(notes, NOTE_NO_MATCH_AT_START, pattern);
        return NULL;
    }
    if (!capture->attached_threads)
        return note_error(has_matches ? ERROR_MATCHES_FORBIDDEN : ERROR_NO_MATCH, pattern);
    if (capture->plan->target.is_own_processes)
        note_add(notes, NOTE_OWN_PROCESSES_ONLY);
    else
        note_add(notes, NOTE_LATER_MATCHES_UNSEEN, pattern);
    return NULL;
}

static struct error *open_all(struct capture *capture, const struct perf_rights *rights,
                              note_list *notes) {
    const struct target *target = &capture->plan->target;
    struct sampler *sampler = &capture->sampler;
    TRY(check_target(target, rights));
    choose_routes(capture, rights);
    if (capture->plan->heap_gate && capture->plan->sources.items->route != ROUTE_RELAYED)
        return note_error(ERROR_HEAP_NEEDS_BPF);
    complete_sources(capture, rights);
    TRY(rings_open(&capture->rings,
                   sampler->rate ? sampler->rate * sampler->record_size : UINT64_MAX));

    TRY(sampler->is_per_cpu ? descriptors_open_per_cpu(&capture->descriptors)
                            : attach_threads(capture, notes));
    TRY(descriptors_open_machine_wide(&capture->descriptors));
    /* With the sideband running first, nothing falls between it and this picture. */
    AUTO_VECTOR id_list processes = tracker_find_processes(&capture->tracker);
    VECTOR_EACH(pid, &processes)
        tracker_adopt(&capture->tracker, *pid);
    return target->name ? judge_matches(capture, notes) : NULL;
}

struct error *capture_open(struct capture_plan *plan, const struct perf_rights *rights,
                           note_list *notes, struct capture **opened) {
    const struct target *target = &plan->target;
    struct capture *capture = NEW(struct capture);
    capture->plan = plan;
    capture->rings.cpus = cpu_list_present();
    capture->descriptors =
        (struct descriptors){.plan = plan, .rings = &capture->rings, .program = &capture->program};
    capture->tracker = (struct tracker){
        .target = target,
        .plan = plan,
        .queue = queue_new(),
        .program = &capture->program,
    };
    capture->sampler = (struct sampler){
        .rings = &capture->rings,
        .descriptors = &capture->descriptors,
        .tracker = &capture->tracker,
        .doorbell = -1,
    };
    file_limit_raise();
    struct error *error = open_all(capture, rights, notes);
    if (error)
        capture_free(capture);
    *opened = error ? NULL : capture;
    return error;
}

struct error *capture_start(struct capture *capture) {
    return sampler_start(&capture->sampler);
}

void capture_cut(struct capture *capture, bool is_last) {
    sampler_cut(&capture->sampler, is_last);
}

void capture_free(struct capture *capture) {
    descriptors_close(&capture->descriptors);
    copies_close(&capture->sampler.copies);
    probe_table_free(&capture->frame_probes);
    sample_program_close(&capture->program);
    rings_close(&capture->rings);
    tracker_free(&capture->tracker);
    queue_free(capture->tracker.queue);
    auto_close(&capture->sampler.doorbell);
    file_limit_release();
    free(capture);
}

const image_list *capture_images(const struct capture *capture) {
    return &capture->tracker.images.all;
}

struct queue *capture_queue(const struct capture *capture) {
    return capture->tracker.queue;
}

void capture_want_fresh(struct capture *capture) {
    capture->sampler.wants_fresh = true;
}

void capture_want_tick(struct capture *capture, uint64_t time) {
    sampler_want_tick(&capture->sampler, time);
}

void capture_want_prompt(struct capture *capture) {
    sampler_want_prompt(&capture->sampler);
}

bool capture_can_probe(const struct capture *capture) {
    return capture->program.copy_ring_size;
}

bool capture_never_extends(const struct capture *capture) {
    return !program_plan_has_copies(capture->plan);
}

void capture_probe_frames(struct capture *capture, uint32_t pid, uint32_t tid,
                          const struct frame_probe *probe) {
    if (probe)
        probe_table_bind(&capture->frame_probes, capture->program.bundle, pid, tid, probe);
    else
        probe_table_unbind(capture->program.bundle, pid, tid);
}

void capture_inherit_probe(struct capture *capture, uint32_t parent, uint32_t child) {
    probe_table_inherit(&capture->frame_probes, capture->program.bundle, parent, child);
}

void capture_follow_go(struct capture *capture, uint32_t tid, uint64_t g) {
    if (capture->program.copy_ring_size)
        map_put(bundle_map(capture->program.bundle, "go_threads"), &tid, &g);
}

bool capture_extend_stack(struct capture *capture, uint32_t tid, uint64_t sp, uint64_t top) {
    if (!capture->program.copy_ring_size || top - sp > LARGEST_STACK_COPY)
        return false;
    sample_program_set_stack_top(&capture->program, tid, top);
    return true;
}
