/* -e heap: allocations, sampled by their bytes, and what is still in use of them.
 *
 * A launched command samples itself, through the injected library. Probes do it for everything
 * else: a running process, an allocator that is built into its program, and the heaps of Java and
 * Go. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/injection.h"
#include "event/injected.h"
#include "note/kinds/events.h"
#include "note/kinds/heap.h"
#include "profile/values.h"
#include "profile/weight.h"
#include "recorder/meter/allocator_symbols.h"
#include "recorder/meter/sampled_heap/frames.h"
#include "recorder/meter/sampled_heap/heap_probes.h"
#include "recorder/meter/sampled_heap/holdings.h"
#include "recorder/meter/sampled_heap/library_choice.h"
#include "recorder/meter/sampled_heap/runtime_probes.h"
#include "runtime/hotspot/class_names.h"
#include "unwind/arch.h"

#define DEFAULT_INTERVAL (UINT64_C(512) << 10)
/* Until then, a new process may not have mapped its libraries. */
#define LOADING_TIME SECOND
/* Allocations a second. At a microsecond or more each, they take a tenth of a CPU. */
#define SLOWING_RATE 100000

struct heap_process {
    struct library_sight sight;
    struct class_names classes;
};

struct sampled_heap {
    uint64_t interval;
    binary_list files; /* until they have their probes */
    struct injection *injection;
    struct heap_probes probes;
    struct coverage coverage;
    struct holdings holdings;
    struct intmap processes; /* heap_processes, by pid */
    bool has_java, has_go, has_lost;

    /* Of this window. */
    uint64_t dropped, probed_calls;
    unsigned stretch;
};

static struct sampled_heap *new_heap(const struct record_options *options) {
    struct sampled_heap *heap = NEW(struct sampled_heap);
    heap->interval = options->period ?: DEFAULT_INTERVAL;
    heap->holdings.blocks.are_sampled = true;
    heap->holdings.ignores_frees = options->of_event.ignores_frees;
    return heap;
}

static struct error *prepare(const struct record_options *options, string_list *environment,
                             void **state) {
    const struct target *target = &options->target;
    if (target->is_everything || target->cgroup)
        return note_usage_error(ERROR_HEAP_OF_MACHINE, FIGURE(event, options->event));
    if (target->tids.count || target->cpus.count)
        return note_usage_error(ERROR_HEAP_OF_PART);
    if (options->period > LONGEST_HEAP_INTERVAL)
        return note_usage_error(ERROR_HEAP_INTERVAL_TOO_LONG);
    struct sampled_heap *heap = *state = new_heap(options);
    if (!options->command || target_is_chosen(target))
        return NULL;
    heap->files = target_files_find(&(struct target){.launched = 1, .account = target->account},
                                    options->command);
    java_add_virtual_machines(&heap->files, !target_files_add(&heap->files, options->command[0]));
    if (!library_suits(&heap->coverage, &heap->files, options))
        return NULL;
    heap->coverage.has_library = true;
    return injection_open_heap(heap->interval, options->keeps_lines, environment, &heap->injection);
}

static struct error *open_heap(const struct meter_setup *setup, void **state) {
    struct sampled_heap *heap = *state = *state ?: new_heap(setup->options);
    struct capture_plan *plan = setup->plan;
    plan->injection = heap->injection;
    plan->follows_tasks = true;
    if (!setup->rights) /* its events come from elsewhere */
        return NULL;
    if (!plan->target.launched)
        heap->files = target_files_find(&plan->target, NULL);
    if (!heap->injection)
        allocator_add_usual_libraries(&heap->files);
    heap->probes.follows_frees = !heap->holdings.ignores_frees;
    heap->probes.gate.interval = heap->interval;
    heap->probes.gate.longest_stretch =
        heap->interval == 1
            ? 0
            : __builtin_clzll(heap->interval) - __builtin_clzll(LONGEST_HEAP_INTERVAL);
    TRY(heap_probes_open(&heap->probes, setup, &heap->files, &heap->coverage));
    target_files_free(&heap->files);
    return NULL;
}

static struct heap_process *state_of(struct sampled_heap *heap, uint32_t pid) {
    struct heap_process *process = intmap_get(&heap->processes, pid);
    if (!process)
        intmap_put(&heap->processes, pid, process = NEW(struct heap_process));
    return process;
}

static void free_process(struct heap_process *process) {
    if (process)
        class_names_free(&process->classes);
    free(process);
}

/* Its blocks are counted already. In a static program, only the call's nesting can tell. */
static bool is_mapped_by_allocator(struct sampled_heap *heap, const struct stack *stack,
                                   const struct image *of_mmap) {
    const struct step *caller = stack->steps.items;
    return stack->steps.count && caller->kind == STEP_NATIVE && caller->image != of_mmap &&
           coverage_examine(&heap->coverage, caller->image->binary, NULL)->has_allocator;
}

static void name_class(struct sampled_heap *heap, struct worker *worker, const struct event *event,
                       uint64_t class) {
    bool is_new;
    const char *name = class_names_find(&state_of(heap, event->pid)->classes,
                                        process_table_get(&worker->processes, event->pid),
                                        event->tid, class, &is_new);
    heap_frames_add_leaf(&worker->builder.stack, name ?: MARKER_UNKNOWN_CLASS);
    /* The VM may end at any time, and take the names with it. */
    worker->builder.runtimes.wants_prompt |= is_new && name;
}

/* Returns false if the memory is not the sample's to count. */
static bool shape_stack(struct sampled_heap *heap, struct worker *worker, const struct event *event,
                        const struct heap_report *report, uint64_t sp) {
    struct stack *stack = &worker->builder.stack;
    const struct image *probed = NULL;
    if (event->kind == EVENT_SAMPLE && report->news <= HEAP_NEW_MAPPING) {
        if (heap_frames_are_nested(stack, report, sp))
            return false;
        probed = stack->steps.count ? stack->steps.items->image : NULL;
        heap_frames_drop_probed(stack);
    }
    heap_frames_drop_library(stack);
    if (report->news == HEAP_NEW_MAPPING) {
        if (is_mapped_by_allocator(heap, stack, probed))
            return false;
        heap_frames_add_leaf(stack, MARKER_MAPPING);
    } else if (report->news == HEAP_NEW_JAVA) {
        heap_frames_drop_jvm(stack);
        name_class(heap, worker, event, report->address);
    }
    return true;
}

static void take_sample(struct sampled_heap *heap, struct worker *worker, struct event event,
                        const struct heap_report *report) {
    if (!event.sample.registers || !report->weight || report->weight > HEAVIEST_SAMPLE)
        return;
    struct process *process = process_table_get(&worker->processes, event.pid);
    if (event.kind == EVENT_INJECTED) {
        /* In a PID namespace of its own, its thread ids are not ours. */
        event.tid = intmap_get(&process->threads, event.tid) ? event.tid : event.pid;
        struct library_sight *sight = &state_of(heap, event.pid)->sight;
        sight->samples++;
        sight->sees_python |= report->flags & HEAP_SEES_PYTHON;
    } else if (report->news <= HEAP_NEW_MAPPING) {
        heap->probed_calls += report->calls;
    }
    struct registers registers;
    arch_registers_from_perf(event.sample.registers, &registers);
    uint64_t sp = registers.value[REGISTER_SP];
    worker_unwind(worker, &event);
    if (!shape_stack(heap, worker, &event, report, sp))
        return;
    heap->has_java |= report->news == HEAP_NEW_JAVA;
    heap->has_go |= report->news == HEAP_NEW_GO;
    heap->stretch = MAX(heap->stretch, report->stretch);
    struct counted_stack stack = {
        tally_origin(worker->tally, process, process_thread(process, event.tid), event.cpu),
        worker_count_stack(worker, &worker->builder.stack, process)};
    holdings_add(&heap->holdings, worker->tally, &event, report, sp, stack);
}

/* Go picks an object with a chance that its size and the interval give. The kernel has taken it to
 * stand for the larger of the two, which is only near. */
static void weigh_as_go_does(struct heap_report *report) {
    double size = (double)MAX(report->size, 1), interval = (double)report->address;
    double weight = (double)report->weight / MAX(size, interval) * size / -expm1(-size / interval);
    report->weight = (uint64_t)MIN(weight, (double)HEAVIEST_SAMPLE);
}

static void take_report(struct sampled_heap *heap, struct worker *worker,
                        const struct event *event) {
    struct heap_report report;
    if (event->sample.raw_size != sizeof(report) || !event->pid) {
        heap->dropped++;
        return;
    }
    memcpy(&report, event->sample.raw, sizeof(report));
    if (report.news == HEAP_NEW_GO && report.address)
        weigh_as_go_does(&report);
    if (report.news <= HEAP_NEW_GO)
        take_sample(heap, worker, *event, &report);
    else if (report.news == HEAP_GO_STOPPED)
        note_add(&heap->coverage.notes, NOTE_HEAP_GO_STOPPED);
    else
        holdings_update(&heap->holdings, worker->tally, event, &report);
}

static void judge(struct sampled_heap *heap, const struct process *process) {
    const struct heap_process *state = intmap_get(&heap->processes, process->pid);
    coverage_judge(&heap->coverage, process, state ? state->sight : (struct library_sight){0});
}

static void end_process(struct sampled_heap *heap, struct worker *worker, uint32_t pid) {
    const struct process *process = intmap_get(&worker->processes.by_pid, pid);
    if (process)
        judge(heap, process);
    holdings_end_process(&heap->holdings, worker->tally, pid);
    free_process(intmap_remove(&heap->processes, pid));
}

static void observe(void *state, struct worker *worker, const struct event *event) {
    struct sampled_heap *heap = state;
    probing_observe(&heap->probes.probing, event);
    if (event->kind == EVENT_SAMPLE || event->kind == EVENT_INJECTED)
        take_report(heap, worker, event);
    else if (event->kind == EVENT_LOST && !event->time) /* the kernel's are in the summary */
        heap->dropped += event->lost;
    else if (event->kind == EVENT_MAP)
        coverage_notice_mapping(&heap->coverage, process_table_get(&worker->processes, event->pid),
                                event->map.path);
    else if (event->kind == EVENT_GONE || (event->kind == EVENT_NAME && event->name.is_exec))
        end_process(heap, worker, event->pid);
}

/* A value that cannot be known is left out, since a 0 would be a claim. */
static void describe_columns(const struct sampled_heap *heap, struct profile *profile) {
    const struct holdings *holdings = &heap->holdings;
    bool is_managed = heap->has_java || heap->has_go;
    profile_describe_column(
        profile, COLUMN_ALLOC_OBJECTS,
        (struct value_type){"alloc_objects", "allocations", "Allocation flame graph"});
    if (holdings->ignores_frees)
        return;
    for (enum managed_heap kind = MANAGED_JAVA; kind <= MANAGED_GO; kind++) {
        if (kind == MANAGED_JAVA ? heap->has_java : heap->has_go)
            note_add(&profile->summary.notes, NOTE_HEAP_IN_USE_UNKNOWN,
                     FIGURE(runtime, managed_heap_name(kind)),
                     FIGURE_IF(holdings->has_followed, has_native, 1));
    }
    if (is_managed && !holdings->has_followed)
        return;
    const char *title = heap->has_lost ? "Memory in use (incomplete: not to be trusted)"
                        : is_managed   ? "Native memory in use"
                                       : "Memory in use";
    profile_describe_column(profile, COLUMN_INUSE_SPACE,
                            (struct value_type){"inuse_space", "bytes", title, true});
    profile_describe_column(profile, COLUMN_INUSE_OBJECTS,
                            (struct value_type){"inuse_objects", "allocations", title, true});
}

static void note_totals(const struct sampled_heap *heap, struct profile *profile) {
    note_list *notes = &profile->summary.notes;
    bool knows_use =
        profile->columns.count > COLUMN_INUSE_SPACE && !heap->has_java && !heap->has_go;
    uint64_t in_use = knows_use ? column_total(&profile->columns.items[COLUMN_INUSE_SPACE]) : 0;
    if (profile->summary.samples)
        note_add(notes, NOTE_HEAP_TOTALS,
                 FIGURE(allocated, weight_scaled(profile, profile_total(profile)).text),
                 FIGURE_IF(knows_use, in_use, weight_scaled(profile, in_use).text));
    else
        note_add(notes, NOTE_HEAP_UNSAMPLED,
                 FIGURE(interval, weight_scaled(profile, heap->interval).text));
}

static void note_shortfalls(const struct sampled_heap *heap, const struct tally *tally) {
    note_list *notes = &tally->raw->summary.notes;
    const struct holdings *holdings = &heap->holdings;
    if (heap->stretch) {
        uint64_t longest = heap->interval << MIN(heap->stretch, 31);
        note_add(notes, NOTE_HEAP_THINNED,
                 FIGURE(interval, weight_scaled(tally->raw, longest).text));
    }
    if (heap->has_lost)
        note_add(notes, NOTE_HEAP_RECORDS_LOST);
    if (holdings->has_lost_sight || holdings->has_run_out_of_room)
        note_add(notes, NOTE_HEAP_BLOCKS_UNFOLLOWED,
                 FIGURE_IF(holdings->has_run_out_of_room, for_room, 1));
    if (heap->probes.probing.may_have_lost_probes)
        note_add(notes, NOTE_PROBES_LOST);
    uint64_t rate = heap->probed_calls * 1000 / MAX((tally->end - tally->start) / MILLISECOND, 1);
    if (rate > SLOWING_RATE)
        note_add(notes, NOTE_HEAP_PROBES_SLOW_TARGET, FIGURE(rate, rate),
                 FIGURE_IF(!holdings->ignores_frees, follows_frees, 1));
    note_list_append(notes, &heap->coverage.notes);
}

static void cut(void *state, struct worker *worker, struct tally *next, const struct event *event) {
    struct sampled_heap *heap = state;
    struct tally *tally = worker->tally;
    bool is_delay = tally->options->delay && tally->serial == 1;
    if (is_delay)
        holdings_free(&heap->holdings);
    holdings_cut(&heap->holdings, tally, event->cut.is_last ? NULL : next);
    INTMAP_EACH(entry, &worker->processes.by_pid) {
        const struct process *process = entry->value;
        if (process->exited_threads || event->time - process->started_at > LOADING_TIME ||
            intmap_get(&heap->processes, process->pid))
            judge(heap, process);
    }
    tally->raw->summary.lost += heap->dropped;
    /* A loss spoils every later window too, since a block may have been freed unseen. */
    heap->has_lost |= tally->raw->summary.lost && !is_delay;
    tally->raw->unit = profile_string(tally->raw, "bytes");
    describe_columns(heap, tally->raw);
    /* The totals of windows would pile up when they are merged. */
    if (event->cut.is_last && tally->serial == 1U + (tally->options->delay != 0))
        note_totals(heap, tally->raw);
    note_shortfalls(heap, tally);
    heap->dropped = heap->probed_calls = heap->stretch = 0;
}

static void describe(const void *state, struct profile *profile) {
    meter_label(profile, "heap", "bytes", "Allocation flame graph", "mem");
    profile->weight_name = profile_string(profile, "alloc_space");
}

static void close_heap(void *state) {
    struct sampled_heap *heap = state;
    if (heap->injection)
        injection_free(heap->injection);
    heap_probes_close(&heap->probes);
    target_files_free(&heap->files);
    coverage_free(&heap->coverage);
    holdings_free(&heap->holdings);
    INTMAP_EACH(entry, &heap->processes)
        free_process(entry->value);
    intmap_free(&heap->processes);
    free(heap);
}

const struct meter sampled_heap_meter = {
    .prepare = prepare,
    .open = open_heap,
    .observe = observe,
    .cut = cut,
    .describe = describe,
    .close = close_heap,
};
