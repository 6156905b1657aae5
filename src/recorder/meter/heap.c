/* -e alloc and -e leak: memory from the malloc family, all of it or what was not freed.
 *
 * A call's entry has its stack and size, and its return has the block. A block is let go at the
 * entry of free or realloc, which is before any other thread can be given its address. */
#include "base/cursor.h"
#include "base/text.h"
#include "recorder/meter/allocators.h"
#include "recorder/meter/blocks.h"

/* No allocator calls into its own family this often in one call: the return was lost. */
#define INNER_CALL_LIMIT 32

/* A thread's outermost call into the family. What that calls in turn is part of it. */
struct call {
    enum heap_function function; /* HEAP_NONE between calls */
    uint32_t inner_calls;
    uint32_t new_node; /* the stack of the thread's last call, if that was to operator new */
    uint64_t sp, size, stored;
    struct block block;
    /* What realloc was given, which stays if it fails. */
    uint64_t old_address;
    struct block old_block;
};

struct heap {
    bool finds_leaks, counts_calls;
    struct allocators allocators;
    struct intmap calls; /* by tid */
    struct blocks blocks;
    uint64_t start;                 /* before this, some thread's frees may have gone unseen */
    uint64_t lost, unfollowed_news; /* since the start */
};

static struct error *open_heap(const struct meter_setup *setup, void **state) {
    const struct record_options *options = setup->options;
    const struct target *target = &setup->plan->target;
    bool finds_leaks = strcmp(options->event, "leak") == 0;
    if (target->is_everything || target->cgroup)
        return error_usage("-e %s would slow down every process on the machine: pass -p PID or a "
                           "command, or try -e page-faults",
                           options->event);
    if (finds_leaks && (target->tids.count || target->cpus.count))
        return error_usage("-e leak must see every free of a process, so -t and -C do not go with "
                           "it: use --by thread");
    struct heap *heap = *state = NEW(struct heap);
    heap->finds_leaks = finds_leaks;
    heap->counts_calls = options->of_event.counts_alloc_calls;
    TRY(allocators_open(&heap->allocators, setup, finds_leaks));
    vector_push(setup->warnings, xstrdup("probes add microseconds to each allocation: a program "
                                         "that allocates heavily will run many times slower"));
    return NULL;
}

static struct call *call_of(struct heap *heap, uint32_t tid) {
    struct call *call = intmap_get(&heap->calls, tid);
    if (!call) {
        call = NEW(struct call);
        intmap_put(&heap->calls, tid, call);
    }
    return call;
}

static uint64_t size_asked(enum heap_function function, const uint64_t *value) {
    switch (function) {
    case HEAP_CALLOC:
        return value[REGISTER_FIRST_ARGUMENT] * value[REGISTER_SECOND_ARGUMENT];
    case HEAP_REALLOC:
    case HEAP_MEMALIGN:
        return value[REGISTER_SECOND_ARGUMENT];
    case HEAP_POSIX_MEMALIGN:
        return value[REGISTER_THIRD_ARGUMENT];
    default:
        return value[REGISTER_FIRST_ARGUMENT];
    }
}

static void charge(struct worker *worker, const struct block *block) {
    if (block->weight)
        tally_add(worker->tally, block->stack.origin, block->stack.node, block->weight,
                  block->time);
}

/* A tail call has the sp of its caller, but is not the same function again. */
static bool is_inner(struct call *outer, enum heap_function function, uint64_t sp) {
    return outer->function &&
           (sp < outer->sp || (sp == outer->sp && function != outer->function)) &&
           ++outer->inner_calls < INNER_CALL_LIMIT;
}

/* With no return to go by, it is charged at once. */
static void enter_new(struct heap *heap, struct worker *worker, const struct event *event,
                      struct call *call, uint64_t size) {
    const uint64_t hopeless_size = UINT64_C(1) << 46;
    heap->unfollowed_news += heap->finds_leaks;
    if (heap->finds_leaks || size >= hopeless_size)
        return;
    struct block block = {heap->counts_calls ? 1 : size, event->time, worker_count(worker, event)};
    /* One form may jump to another, as new[] does to new: two functions, from one call site. */
    const struct stack_node *nodes = worker->tally->raw->nodes.items;
    uint32_t node = block.stack.node, before = call->new_node;
    bool is_jump = before && node != before && nodes[node].parent == nodes[before].parent;
    call->new_node = is_jump ? ROOT_NODE : node;
    if (!is_jump)
        charge(worker, &block);
}

static void enter(struct heap *heap, struct worker *worker, const struct event *event,
                  enum heap_function function, const uint64_t *value) {
    uint64_t size = size_asked(function, value), given = value[REGISTER_FIRST_ARGUMENT];
    if (function == HEAP_FREE) {
        blocks_remove(&heap->blocks, event->pid, given, NULL);
        return;
    }
    struct call *call = call_of(heap, event->tid);
    if (is_inner(call, function, value[REGISTER_SP]))
        return;
    if (function == HEAP_NEW) {
        call->function = HEAP_NONE;
        enter_new(heap, worker, event, call, size);
        return;
    }
    *call = (struct call){.function = function, .sp = value[REGISTER_SP], .size = size};
    call->block =
        (struct block){heap->counts_calls ? 1 : size, event->time, worker_count(worker, event)};
    if (function == HEAP_REALLOC &&
        blocks_remove(&heap->blocks, event->pid, given, &call->old_block))
        call->old_address = given;
}

static void leave(struct heap *heap, struct worker *worker, const struct event *event,
                  enum heap_function function, const uint64_t *value) {
    struct call *call = call_of(heap, event->tid);
    /* An inner call returns below the outer one's frame, unless it was a tail call. */
    if (function != call->function || value[REGISTER_SP] < call->sp)
        return;
    call->function = HEAP_NONE;
    bool is_posix = function == HEAP_POSIX_MEMALIGN;
    uint64_t address = is_posix ? call->stored : value[REGISTER_RESULT];
    if (!heap->finds_leaks) {
        if (is_posix ? !(uint32_t)value[REGISTER_RESULT] : address)
            charge(worker, &call->block);
    } else if (address) {
        blocks_add(&heap->blocks, worker->tally, event->pid, address, &call->block);
    } else if (call->old_address && call->size) {
        blocks_add(&heap->blocks, worker->tally, event->pid, call->old_address, &call->old_block);
    }
}

static void observe_sample(struct heap *heap, struct worker *worker, const struct event *event) {
    const struct sample *sample = &event->sample;
    const struct heap_source *source = &heap->allocators.sources.items[event->source];
    struct cursor raw = cursor_at(cursor_over(sample->raw, sample->raw_size), source->tag_offset);
    if (source->moment == HEAP_STORED && !sample->is_foreign)
        call_of(heap, event->tid)->stored = cursor_u64(&raw);
    if (!sample->registers)
        return;
    struct registers registers;
    arch_registers_from_perf(sample->registers, &registers);
    (source->moment == HEAP_ENTRY ? enter : leave)(heap, worker, event, cursor_u8(&raw),
                                                   registers.value);
}

static void observe(void *state, struct worker *worker, const struct event *event) {
    struct heap *heap = state;
    probing_observe(&heap->allocators.probing, event);
    if (event->kind == EVENT_START)
        heap->start = event->time;
    else if (event->kind == EVENT_SAMPLE && event->time >= heap->start)
        observe_sample(heap, worker, event);
    else if (event->kind == EVENT_MAP && event->map.image)
        allocators_notice(&heap->allocators, event->map.image->binary);
    else if (event->kind == EVENT_EXIT)
        free(intmap_remove(&heap->calls, event->tid));
    else if (event->kind == EVENT_GONE || (event->kind == EVENT_NAME && event->name.is_exec))
        blocks_end_process(&heap->blocks, worker->tally, event->pid);
}

#define UNTRUSTED "this leak graph cannot be trusted: "

/* A loss spoils every later window too, since a block may have been freed unseen. */
static void note_gaps(struct heap *heap, string_list *notes) {
    if (heap->lost)
        vector_push(notes, xasprintf(heap->finds_leaks
                                         ? UNTRUSTED "%s events were lost, so freed memory may "
                                                     "show and leaks may not: %s"
                                         : "this graph is lossy: %s events were lost, so the "
                                           "totals are too low: %s",
                                     text_grouped(heap->lost).text,
                                     "use a quieter machine, or pass --call-graph dwarf,4096"));
    if (heap->allocators.probing.may_have_lost_probes)
        vector_push(notes, xasprintf("%s" LOST_PROBES_REMARK, heap->finds_leaks ? UNTRUSTED : ""));
    if (heap->blocks.has_overflowed)
        vector_push(notes, xstrdup(UNTRUSTED "the live blocks outgrew the memory limit, and later "
                                             "ones are left out: raise --max-memory"));
    if (heap->unfollowed_news)
        vector_push(notes, xasprintf("%s entries to the allocator's own operator new are left out: "
                                     "a probe on its return would turn std::bad_alloc into an "
                                     "abort; -e alloc shows them",
                                     text_grouped(heap->unfollowed_news).text));
    allocators_add_notes(&heap->allocators, notes);
}

static void cut(void *state, struct worker *worker, struct tally *next, const struct event *event) {
    struct heap *heap = state;
    struct summary *summary = &worker->tally->raw->summary;
    struct carrier carrier = {next, worker->tally};
    blocks_cut(&heap->blocks, worker->tally, event->cut.is_last ? NULL : &carrier);
    INTMAP_EACH(entry, &heap->calls) {
        struct call *call = entry->value;
        call->new_node = ROOT_NODE;
        if (call->function)
            carrier_move(&carrier, &call->block.stack);
        if (call->function && call->old_address)
            carrier_move(&carrier, &call->old_block.stack);
    }
    intmap_free(&carrier.nodes);
    heap->lost = summary->lost + (heap->finds_leaks ? heap->lost : 0);
    note_gaps(heap, &summary->notes);
}

static void describe(const void *state, struct profile *profile) {
    const struct heap *heap = state;
    struct summary *summary = &profile->summary;
    const char *title = heap->finds_leaks ? "Unfreed memory flame graph" : "Allocation flame graph";
    VECTOR_EACH(note, &summary->notes) {
        if (text_starts_with(*note, UNTRUSTED))
            title = "Unfreed memory flame graph (incomplete: not to be trusted)";
    }
    meter_label(profile, heap->finds_leaks ? "leak" : "alloc",
                heap->counts_calls ? "allocations" : "bytes", title, "mem");
    if (profile_total(profile))
        return;
    vector_push(&summary->notes,
                summary->samples && heap->finds_leaks
                    ? xasprintf("nothing leaked: all %s allocations were freed",
                                text_grouped(summary->samples).text)
                    : xstrdup("the target called no malloc that has a symbol: if it is stripped, "
                              "or manages its own memory as Go does, try -e page-faults"));
}

static void close_heap(void *state) {
    struct heap *heap = state;
    allocators_close(&heap->allocators);
    INTMAP_EACH(entry, &heap->calls)
        free(entry->value);
    intmap_free(&heap->calls);
    blocks_free(&heap->blocks);
    free(heap);
}

const struct meter heap_meter = {
    .open = open_heap,
    .observe = observe,
    .cut = cut,
    .describe = describe,
    .close = close_heap,
};
