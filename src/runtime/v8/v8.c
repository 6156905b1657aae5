#include "runtime/v8/v8.h"

#include "base/clock.h"
#include "note/kinds/runtimes.h"
#include "runtime/jit_setup.h"
#include "runtime/jitdump.h"
#include "runtime/perf_map.h"
#include "runtime/runtimes.h"
#include "runtime/v8/copied.h"
#include "runtime/v8/regexp.h"
#include "runtime/v8/wasm.h"
#include "unwind/rules.h"

/* A process may end at any time, and take the names of its last samples with it. That matters if
 * it is short-lived. */
#define PROMPT_AT_FIRST (10 * SECOND)
/* Prompt samples are dear. They are asked for when more than one in so many had a doubt. */
#define SAMPLES_PER_DOUBT 200
#define INTERPRETER_CALL_LIMIT 8
#define REGISTER_INSTANCE 4 /* rsi, at a call of WebAssembly */

struct v8 {
    struct v8_heap heap;
    struct image *image;
    struct frame_probe probe;
    /* Where a stripped interpreter was seen to make calls from. */
    uint64_t interpreter_calls[INTERPRETER_CALL_LIMIT];
    size_t interpreter_call_count;
    VECTOR(struct step) walked;
    bool met_doubt;      /* in the current sample */
    unsigned doubt_debt; /* in samples */
};

const struct mapping *v8_mapping(const struct runtime_sample *sample,
                                 const struct v8_layout **layout) {
    VECTOR_EACH(mapping, &sample->process->mappings) {
        if (!mapping->is_generated && mapping->image && v8_may_be_in(mapping->image->binary) &&
            (*layout = binary_facts_get(&sample->shared->binaries, mapping->image, v8_layout_read,
                                        sizeof(**layout))))
            return mapping;
    }
    return NULL;
}

static void *attach(const struct runtime_sample *sample) {
    const struct v8_layout *layout;
    const struct mapping *mapping = v8_mapping(sample, &layout);
    if (!mapping)
        return NULL;
    struct host *host = sample->process->host;
    struct v8 *v8 = NEW(struct v8);
    v8->image = image_hold(mapping->image);
    v8->heap.layout = *layout;
    v8->heap.host = host;
    v8->heap.wants_lines = sample->shared->options.lines;
    v8->heap.notes = &sample->shared->notes;
    v8->heap.account = account_of_process(sample->process->pid,
                                          host->status_number(host, sample->event->tid, "Uid"));
    if (layout->refusal)
        return v8;
    v8_probe_write(&v8->probe, layout);
    if (sample->event->kind == EVENT_MAP && sample->process->started_at) {
        probe_install(sample, &v8->probe);
        sample->shared->wants_prompt = true;
    }
    return v8;
}

static void detach(void *state, struct runtime_shared *shared) {
    struct v8 *v8 = state;
    v8_forget(&v8->heap);
    account_close(v8->heap.account);
    image_release(v8->image);
    vector_free(&v8->walked);
    free(v8);
}

bool v8_is_read(const struct process *process) {
    const struct v8 *v8 = runtimes_state(process, &v8_runtime);
    return v8 && !v8->heap.layout.refusal && !v8->heap.is_forbidden &&
           !process->host->is_of_the_past && !runtimes_state(process, &jitdump_runtime);
}

static bool is_builtin(const struct v8 *v8, const struct step *step) {
    return step->kind == STEP_NATIVE && step->image == v8->image &&
           !rules_function(step->image, step->address).start;
}

static bool is_interpreter(const struct v8 *v8, const struct step *step) {
    const struct v8_layout *layout = &v8->heap.layout;
    if (step->kind != STEP_NATIVE || step->image != v8->image)
        return false;
    for (size_t at = 0; at < v8->interpreter_call_count; at++) {
        if (v8->interpreter_calls[at] == step->address)
            return true;
    }
    return step->address - layout->interpreter < layout->interpreter_size;
}

/* Without a symbol, the interpreter is told from other builtins by what its frame holds. */
static bool name_if_interpreted(struct v8 *v8, const struct v8_frame *frame) {
    if (!v8_frame_proves_interpreted(&v8->heap, frame) ||
        !v8_frame_push_interpreted(&v8->heap, frame))
        return false;
    if (!frame->is_leaf && frame->step->kind == STEP_NATIVE &&
        v8->interpreter_call_count < INTERPRETER_CALL_LIMIT)
        v8->interpreter_calls[v8->interpreter_call_count++] = frame->step->address;
    return true;
}

static bool name_interpreted(struct v8 *v8, const struct v8_frame *frame) {
    /* Before the frame is built and after it is left, the time is the caller's. */
    if (frame->shape != V8_FRAME_UNSEEN && !frame->has_bytecode_slot && frame->is_innermost)
        return true;
    bool is_named = v8_frame_push_interpreted(&v8->heap, frame);
    v8->met_doubt |= !is_named && frame->shape != V8_FRAME_UNSEEN;
    /* A copy of the interpreter on the heap may be in a perf map, under its function's name. */
    if (is_named || frame->step->kind != STEP_NATIVE)
        return is_named;
    v8_frame_push_gap(frame, "[unknown JavaScript frames]");
    return true;
}

static bool push_label(const struct v8_frame *frame, const char *label) {
    struct stack *stack = frame->walk->stack;
    struct frame_name name = {label, .kind = FRAME_JIT};
    vector_push(&stack->steps, stack_named_step(stack, &name, frame->step->sp));
    return true;
}

/* One that only leads on is left out, as builtins are. */
static bool name_stub(const struct v8_frame *frame) {
    if (!frame->is_leaf && !frame->sample->shared->options.shows_interpreter)
        return true;
    return !perf_map_find(frame->sample, frame->step->address) && push_label(frame, "Stub");
}

static struct v8_code *find_code(struct v8_heap *heap, const struct v8_frame *frame) {
    uint64_t address = frame->step->address;
    if (v8_frame_slot(frame, V8_SLOT_CONTEXT) == heap->layout.version.wasm.mark)
        return v8_wasm_find(heap, address, v8_frame_slot(frame, V8_SLOT_INSTANCE));
    const struct mapping *mapping = address_space_find(frame->walk->mappings, address);
    bool may_be_wasm = frame->shape != V8_FRAME_OF_FUNCTION;
    struct v8_code *code = may_be_wasm ? v8_wasm_find(heap, address, 0) : NULL;
    if (!code && mapping)
        code = v8_code_find(heap, address, mapping->start, &frame->witness);
    if (!code && may_be_wasm && frame->is_leaf)
        code = v8_wasm_find(heap, address, v8_frame_register(frame, REGISTER_INSTANCE));
    return code;
}

static bool name_generated(struct v8 *v8, const struct v8_frame *frame) {
    struct v8_heap *heap = &v8->heap;
    if (v8_frame_slot(frame, V8_SLOT_CONTEXT) == heap->layout.version.wasm.mark + V8_NEXT_MARK)
        return name_stub(frame);
    struct v8_code *code = find_code(heap, frame);
    if (!code) {
        /* Where V8 cannot map its builtins a second time, it copies them. */
        if (name_if_interpreted(v8, frame))
            return true;
        /* As with the interpreter. */
        const struct v8_code *known = v8_code_known(heap, frame->step->address);
        if (frame->shape == V8_FRAME_UNBUILT && frame->is_innermost && known &&
            known->tier <= V8_OPTIMIZED)
            return true;
        v8->met_doubt |= frame->shape != V8_FRAME_UNSEEN;
        return v8_frame_push_copied(heap, frame);
    }
    if (code->tier == V8_INTERPRETER_COPY)
        return name_interpreted(v8, frame);
    if (code->tier == V8_REGEXP)
        return push_label(frame, v8_regexp_label(heap, code, v8_frame_slot(frame, V8_SLOT_REGEXP)));
    if (!code->function)
        return name_stub(frame);
    v8_frame_push_compiled(heap, frame, code);
    if (frame->is_leaf && code->has_only_calls && code->inlining_count &&
        !frame->sample->shared->options.omits_inlines &&
        !note_list_has(heap->notes, NOTE_NODE_INLINED_ONLY_AT_CALLS))
        note_add(heap->notes, NOTE_NODE_INLINED_ONLY_AT_CALLS,
                 FIGURE(flag, "--no-maglev-inlining"));
    return true;
}

/* Returns whether it has pushed all that stands for the step. */
static bool name_frame(struct v8 *v8, const struct v8_frame *frame) {
    if (is_interpreter(v8, frame->step))
        return name_interpreted(v8, frame);
    if (frame->step->kind == STEP_JIT)
        return name_generated(v8, frame);
    return !v8->heap.layout.interpreter && is_builtin(v8, frame->step) &&
           name_if_interpreted(v8, frame);
}

static void name_steps(struct v8 *v8, const struct runtime_sample *sample, struct walk *walk,
                       size_t first) {
    struct stack *stack = walk->stack;
    struct v8_copies copies = v8_copies_begin(probe_output(sample, &v8->probe, PROBED_AT_SAMPLE));
    v8->walked.count = 0;
    for (size_t at = first; at < stack->steps.count; at++)
        vector_push(&v8->walked, stack->steps.items[at]);
    stack->steps.count = first;
    bool is_innermost = true;
    VECTOR_EACH(step, &v8->walked) {
        struct v8_frame frame = {step, sample, walk, step == v8->walked.items, is_innermost};
        const struct step *caller = step == vector_last(&v8->walked) ? NULL : step + 1;
        v8_frame_read(&frame, &v8->heap.layout, caller ? caller->sp : 0);
        v8_copies_take(&copies, &frame, caller && caller->kind != STEP_NAMED);
        bool is_named = name_frame(v8, &frame);
        if (!is_named)
            vector_push(&stack->steps, *step);
        is_innermost &= !is_named && step->kind != STEP_JIT;
    }
    /* Builtins keep their frame pointers, but for the one that takes optimised frames apart. */
    if (stack->end == END_NO_RULE && v8->walked.count && is_builtin(v8, vector_last(&v8->walked)))
        stack->end = END_UNCONFIRMED;
}

static void add_refusal(note_list *notes, const struct note_kind *kind, const struct binary *binary,
                        const struct v8_layout *layout, bool has_map) {
    note_add(notes, kind, FIGURE(path, binary->path), FIGURE(major, layout->major),
             FIGURE(minor, layout->minor), FIGURE_IF(has_map, has_map, 1),
             FIGURE(flags, NODE_FLAGS));
}

bool v8_examine(const struct binary *binary, note_list *refusal) {
    struct v8_layout layout = {0};
    if (!v8_may_be_in(binary) || !v8_layout_read(binary, &layout))
        return false;
    if (layout.refusal)
        add_refusal(refusal, layout.refusal, binary, &layout, false);
    return !layout.refusal;
}

static void explain_refusal(const struct v8 *v8, const struct runtime_sample *sample,
                            const struct stack *stack, size_t first) {
    const struct v8_layout *layout = &v8->heap.layout;
    const struct note_kind *kind = v8->heap.is_forbidden ? NOTE_NODE_FORBIDDEN : layout->refusal;
    if (!kind || sample->process->host->is_of_the_past ||
        runtimes_state(sample->process, &jitdump_runtime))
        return;
    for (size_t at = first; at < stack->steps.count; at++) {
        const struct step *step = &stack->steps.items[at];
        if (step->kind == STEP_JIT || is_builtin(v8, step)) {
            perf_map_find(sample, step->address);
            add_refusal(&sample->shared->notes, kind, v8->image->binary, layout,
                        perf_map_exists(sample->process));
            return;
        }
    }
}

static bool wants_prompt(struct v8 *v8, const struct runtime_sample *sample) {
    const struct v8_heap *heap = &v8->heap;
    uint64_t started_at = sample->process->started_at;
    if (v8->met_doubt)
        v8->doubt_debt = MIN(v8->doubt_debt + SAMPLES_PER_DOUBT, 4 * SAMPLES_PER_DOUBT);
    v8->doubt_debt -= v8->doubt_debt > 0;
    if (heap->met_news && started_at && heap->sample_time < started_at + PROMPT_AT_FIRST)
        return true;
    return sample->shared->can_probe ? v8->met_doubt && v8->doubt_debt > 2 * SAMPLES_PER_DOUBT
                                     : v8->met_doubt || heap->met_reuse;
}

static void finish(void *state, const struct runtime_sample *sample, struct walk *walk,
                   size_t first) {
    struct v8 *v8 = state;
    struct v8_heap *heap = &v8->heap;
    if (v8_is_read(sample->process)) {
        heap->tid = heap->readable_tid = sample->event->tid;
        heap->pid = sample->process->pid;
        heap->sample_time = sample->event->time;
        heap->now = host_now(heap->host);
        name_steps(v8, sample, walk, first);
        sample->shared->wants_prompt |= !heap->is_forbidden && wants_prompt(v8, sample);
    }
    explain_refusal(v8, sample, walk->stack, first);
    v8->met_doubt = heap->met_news = heap->met_reuse = false;
    if (heap->is_full)
        v8_forget(heap);
}

const struct runtime v8_runtime = {
    .early_file = "node", .attach = attach, .finish = finish, .detach = detach};
