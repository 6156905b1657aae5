#include "recorder/worker.h"

#include "runtime/runtimes.h"
#include "unwind/chain.h"
#include "unwind/rules.h"

struct late_naming {
    struct runtime_shared *shared;
    struct process *process;
};

static bool name_late(void *context, uint64_t address, struct frame_name *name) {
    struct late_naming *naming = context;
    return runtimes_name_late(naming->shared, naming->process, address, name);
}

static void name_the_rest(struct worker *worker, struct process *process) {
    struct late_naming naming = {&worker->builder.runtimes, process};
    tally_name_late(worker->tally, process, name_late, &naming);
}

static void end_process(void *context, struct process *process) {
    struct worker *worker = context;
    name_the_rest(worker, process);
    runtimes_detach(&worker->builder.runtimes, process);
}

void worker_init(struct worker *worker, const struct record_options *options, struct host *host,
                 struct capture *capture, uint64_t start) {
    worker->host = host;
    worker->processes =
        (struct process_table){.host = host, .on_end = end_process, .context = worker};
    worker->builder =
        (struct stack_builder){.options = options, .capture = capture, .joins.host = host};
    worker->builder.runtimes.options = (struct runtime_options){
        .shows_interpreter = options->shows_interpreter,
        .lines = options->keeps_lines,
        .omits_inlines = options->omits_inlines,
        .never_joins = options->never_joins,
    };
    worker->builder.runtimes.can_probe = capture && capture_can_probe(capture);
    worker->tally = tally_new(options, 1, start);
}

void worker_free(struct worker *worker) {
    process_table_free(&worker->processes);
    stack_builder_free(&worker->builder);
    tally_free(worker->tally);
    vector_free(&worker->retired);
}

/* The walk is a chain of dependent loads, which would otherwise wait for memory one by one. */
static void prefetch_stack(const struct sample *sample) {
    enum { CACHE_LINE = 64, USUAL_STACK = 3072 };
    __builtin_prefetch(sample->registers);
    for (size_t at = 0; at < MIN(sample->stack_size, USUAL_STACK); at += CACHE_LINE)
        __builtin_prefetch(sample->stack + at);
}

/* Among thousands of processes, each of these is a miss of the cache too. */
static struct process *process_to_unwind(struct worker *worker, const struct event *event) {
    prefetch_stack(&event->sample);
    struct process *process = process_table_get(&worker->processes, event->pid);
    __builtin_prefetch(process->runtimes);
    __builtin_prefetch(process->mappings.items);
    if (process->mappings.count)
        __builtin_prefetch(process->mappings.items + process->mappings.count / 2);
    return process;
}

static struct counted_stack count_idle_task(struct worker *worker, const struct event *event) {
    struct tally *tally = worker->tally;
    struct stack stack = {.skipped = event->sample.skipped};
    chain_push_kernel(&stack, &event->sample);
    struct origin origin = {
        .process = profile_string(tally->raw, "swapper"),
        .cpu_plus_one = tally->options->origins & BY_CPU ? event->cpu + 1 : 0,
    };
    struct counted_stack counted = {profile_origin(tally->raw, &origin),
                                    tally_stack(tally, &stack, NULL)};
    vector_free(&stack.steps);
    return counted;
}

static const struct stack *unwind(struct worker *worker, struct process *process,
                                  struct thread *thread, const struct event *event) {
    joins_sweep(&worker->builder.joins, event->time);
    worker->builder.stack.names = worker->tally->raw;
    stack_builder_run(&worker->builder, process, thread, event);
    return &worker->builder.stack;
}

const struct stack *worker_unwind(struct worker *worker, const struct event *event) {
    struct process *process = process_to_unwind(worker, event);
    return unwind(worker, process, process_thread(process, event->tid), event);
}

struct counted_stack worker_count(struct worker *worker, const struct event *event) {
    struct tally *tally = worker->tally;
    struct summary *summary = &tally->raw->summary;
    worker->samples++;
    uint64_t samples = 1 + (uint64_t)event->sample.skipped;
    summary->samples += samples;
    summary->thinned += event->sample.skipped;
    if (event->sample.is_idle)
        return count_idle_task(worker, event);
    if (!event->pid) {
        summary->outside += samples;
        return (struct counted_stack){tally_origin(tally, NULL, NULL, event->cpu), ROOT_NODE};
    }
    summary->shortened += event->sample.was_shortened;
    struct process *process = process_to_unwind(worker, event);
    struct thread *thread = process_thread(process, event->tid);
    unwind(worker, process, thread, event);
    return (struct counted_stack){
        .origin = tally_origin(tally, process, thread, event->cpu),
        .node = tally_stack(tally, &worker->builder.stack, process),
    };
}

uint32_t worker_count_stack(struct worker *worker, const struct stack *stack,
                            const struct process *process) {
    worker->samples++;
    worker->tally->raw->summary.samples += 1 + (uint64_t)stack->skipped;
    return tally_stack(worker->tally, stack, process);
}

static struct tally *cut(struct worker *worker, const struct event *event) {
    struct tally *done = worker->tally;
    struct tally *next = tally_new(done->options, done->serial + 1, event->time);
    struct summary *summary = &done->raw->summary;
    summary->lost += event->cut.lost;
    summary->throttled = event->cut.throttled;
    summary->cpu_time_ns = event->cut.cpu_time_ns;
    done->lost_sideband = event->cut.lost_sideband;
    done->end = event->time;
    done->is_last = event->cut.is_last;
    if (worker->meter->cut)
        worker->meter->cut(worker->meter_state, worker, next, event);

    INTMAP_EACH(entry, &worker->processes.by_pid)
        name_the_rest(worker, entry->value);
    joins_sweep(&worker->builder.joins, event->time);
    const struct capture *capture = worker->builder.capture;
    done->extends_stacks = capture && capture_can_probe(capture);
    done->never_extends = !capture || capture_never_extends(capture);
    done->lacks_watchpoints = worker->builder.joins.lacks_watchpoints;
    runtimes_end_window(&worker->builder.runtimes);
    struct runtime_shared *runtimes = &worker->builder.runtimes;
    note_list_append(&summary->notes, &runtimes->notes);
    note_list_free(&runtimes->notes);
    note_list_append(&done->jit_advice, &runtimes->advice);
    note_list_free(&runtimes->advice);
    worker->tally = next;
    return done;
}

/* Its children may be gone before their first sample is seen, and then they inherit this. */
static void prepare_parent(struct worker *worker, const struct event *event) {
    if (event->pid != event->tid || !(worker->tally->options->origins & BY_CGROUP))
        return;
    struct process *parent = intmap_get(&worker->processes.by_pid, event->parent.pid);
    if (parent)
        process_refresh_cgroup(parent, event->parent.tid);
}

struct tally *worker_apply(struct worker *worker, const struct event *event) {
    switch (event->kind) {
    case EVENT_CUT:
        return cut(worker, event);
    case EVENT_RETIRE:
        rules_forget(event->retired);
        binary_facts_forget(&worker->builder.runtimes.binaries, event->retired);
        vector_push(&worker->retired, event->retired);
        return NULL;
    case EVENT_MAP:
        if (event->map.image)
            rules_prepare(event->map.image, &worker->tally->options->debug);
        break;
    case EVENT_FORK:
        joins_forget(&worker->builder.joins, event->tid);
        prepare_parent(worker, event);
        if (event->pid == event->tid && worker->builder.runtimes.can_probe)
            capture_inherit_probe(worker->builder.capture, event->parent.pid, event->pid);
        break;
    case EVENT_SAMPLE:
        if (!event->pid && !worker->host->in_pid_namespace && !event->sample.is_foreign &&
            !event->sample.is_idle)
            return NULL;
        break;
    default:
        break;
    }
    worker->meter->observe(worker->meter_state, worker, event);
    process_table_apply(&worker->processes, event);
    if (event->kind == EVENT_MAP && event->map.image && worker->builder.capture)
        stack_builder_notice_file(&worker->builder,
                                  process_table_get(&worker->processes, event->pid), event);
    return NULL;
}
