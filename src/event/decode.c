#include "event/decode.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"

/* What follows every record but a sample. */
struct trailer {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t id;
};

static struct cursor body_of(const struct perf_event_header *record) {
    return cursor_at(cursor_over(record, record->size), sizeof(*record));
}

static struct trailer trailer_of(const struct perf_event_header *record) {
    struct trailer trailer;
    struct cursor body = body_of(record);
    body = cursor_at(body, body.left - sizeof(trailer));
    cursor_read(&body, &trailer, sizeof(trailer));
    return trailer;
}

uint64_t record_time(const struct perf_event_header *record) {
    if (record->type != PERF_RECORD_SAMPLE)
        return trailer_of(record).time;
    struct cursor time = cursor_at(body_of(record), 3 * sizeof(uint64_t));
    return cursor_u64(&time);
}

uint64_t record_sample_id(const struct perf_event_header *record) {
    struct cursor body = body_of(record);
    return cursor_u64(&body);
}

static void decode_call_chains(struct cursor *body, struct sample *sample) {
    uint64_t count = cursor_u64(body);
    const uint64_t *entries = cursor_take_array(body, count, sizeof(*entries));
    struct call_chain *chain = NULL;
    for (uint64_t at = 0; entries && at < count; at++) {
        if (entries[at] < (uint64_t)PERF_CONTEXT_MAX) {
            if (chain)
                chain->count++;
            continue;
        }
        chain = entries[at] == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel
                : entries[at] == (uint64_t)PERF_CONTEXT_USER ? &sample->user
                                                             : NULL;
        if (chain)
            *chain = (struct call_chain){.addresses = &entries[at + 1]};
    }
}

static void decode_branches(struct cursor *body, uint64_t type, struct sample *sample) {
    uint64_t count = cursor_u64(body);
    if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_u64(body);
    sample->branches = cursor_take_array(body, count, sizeof(struct branch));
    sample->branch_count = count;
}

static void decode_registers(struct cursor *body, uint64_t mask, struct sample *sample) {
    uint64_t abi = cursor_u64(body);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    sample->register_count = __builtin_popcountll(mask);
    sample->registers = cursor_take_array(body, sample->register_count, sizeof(uint64_t));
}

static void decode_stack(struct cursor *body, struct sample *sample) {
    uint64_t reserved = cursor_u64(body);
    if (!reserved)
        return;
    sample->stack = cursor_take(body, reserved);
    uint64_t copied = cursor_u64(body);
    sample->stack_size = MIN(copied, reserved);
}

static bool decode_sample(const struct perf_event_header *record,
                          const struct perf_event_attr *attributes, struct event *event) {
    struct cursor body = body_of(record);
    struct sample *sample = &event->sample;
    uint64_t fields = attributes->sample_type;
    event->kind = EVENT_SAMPLE;
    sample->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    cursor_u64(&body);
    sample->ip = cursor_u64(&body);
    event->pid = cursor_u32(&body);
    event->tid = cursor_u32(&body);
    event->time = cursor_u64(&body);
    if (fields & PERF_SAMPLE_ADDR)
        sample->data_address = cursor_u64(&body);
    event->cpu = cursor_u32(&body);
    cursor_u32(&body);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : attributes->sample_period;
    if (fields & PERF_SAMPLE_CALLCHAIN)
        decode_call_chains(&body, sample);
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(&body);
        sample->raw = cursor_take(&body, sample->raw_size);
        if (body.left % sizeof(uint64_t))
            return false;
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        decode_branches(&body, attributes->branch_sample_type, sample);
    if (fields & PERF_SAMPLE_REGS_USER)
        decode_registers(&body, attributes->sample_regs_user, sample);
    if (fields & PERF_SAMPLE_STACK_USER)
        decode_stack(&body, sample);
    return !body.failed;
}

static void decode_map(struct cursor *body, struct event *event) {
    struct map_event *map = &event->map;
    event->kind = EVENT_MAP;
    event->pid = cursor_u32(body);
    event->tid = cursor_u32(body);
    map->start = cursor_u64(body);
    map->length = cursor_u64(body);
    map->offset = cursor_u64(body);
    uint32_t device_major = cursor_u32(body);
    map->device = makedev(device_major, cursor_u32(body));
    map->inode = cursor_u64(body);
    map->generation = cursor_u64(body);
    cursor_u64(body); /* protection and flags */
    map->path = cursor_string(body);
}

static void decode_task(struct cursor *body, enum event_kind kind, struct event *event) {
    event->kind = kind;
    event->pid = cursor_u32(body);
    event->parent.pid = cursor_u32(body);
    event->tid = cursor_u32(body);
    event->parent.tid = cursor_u32(body);
}

bool record_decode(const struct perf_event_header *record, const struct perf_event_attr *attributes,
                   struct event *event) {
    memset(event, 0, sizeof(*event));
    if (record->size % sizeof(uint64_t))
        return false;
    if (record->type == PERF_RECORD_SAMPLE)
        return attributes && decode_sample(record, attributes, event);

    struct cursor body = body_of(record);
    struct trailer trailer = trailer_of(record);
    event->pid = trailer.pid;
    event->tid = trailer.tid;
    event->time = trailer.time;
    event->cpu = trailer.cpu;
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        decode_map(&body, event);
        break;
    case PERF_RECORD_COMM:
        event->kind = EVENT_NAME;
        event->pid = cursor_u32(&body);
        event->tid = cursor_u32(&body);
        event->name.text = cursor_string(&body);
        event->name.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
        decode_task(&body, EVENT_FORK, event);
        break;
    case PERF_RECORD_EXIT:
        decode_task(&body, EVENT_EXIT, event);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        event->kind = EVENT_SWITCH;
        event->context_switch.is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
        event->context_switch.was_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_LOST:
        event->kind = EVENT_LOST;
        cursor_u64(&body);
        event->lost = cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        event->kind = EVENT_THROTTLE;
        event->is_throttled = record->type == PERF_RECORD_THROTTLE;
        break;
    default:
        return false;
    }
    return !body.failed;
}
