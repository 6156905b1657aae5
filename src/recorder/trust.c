#include "recorder/trust.h"

#include <fnmatch.h>

#include "base/text.h"
#include "binary/elf_file.h"
#include "note/kinds/joins.h"
#include "note/kinds/runtimes.h"
#include "note/kinds/sampling.h"
#include "note/kinds/stacks.h"

#define WORTH_A_NOTE 0.5 /* per cent of samples */
#define NOTES_OF_A_KIND 3
/* A file that was built without CFI still has that of the C library's start-up code. */
#define START_UP_CFI_SIZE 512
#define TASK_NAME_LENGTH 15

struct remark {
    double share;
    size_t owner;
    struct diagnosis diagnosis;
    const struct owner_faults *faults;
    bool is_of_names;
};
typedef VECTOR(struct remark) remark_list;

static int by_share(const void *left, const void *right) {
    return COMPARE(((const struct remark *)right)->share, ((const struct remark *)left)->share);
}

static const struct binary *binary_of(const struct tally *tally, size_t owner) {
    return owner >= FIRST_IMAGE ? tally->images.items[owner - FIRST_IMAGE]->binary : NULL;
}

static const char *subject_of(const struct tally *tally, size_t owner, bool is_partly_named) {
    if (owner == OWNER_GENERATED)
        return is_partly_named || tally->jit_advice.count ? "JIT code" : "code outside any file";
    return owner == OWNER_KERNEL ? "the kernel" : path_last_part(binary_of(tally, owner)->path);
}

/* The name of a process that runs this program, unless one has the name of its file. A program that
 * is started through a link has the link's. */
static const char *other_name_of(const struct tally *tally, size_t owner) {
    const struct binary *binary = binary_of(tally, owner);
    if (!binary || !binary->entry || strstr(path_last_part(binary->path), ".so"))
        return NULL;
    const struct profile *raw = tally->raw;
    const char *other = NULL;
    VECTOR_EACH(count, &raw->counts) {
        const char *name = profile_text(raw, raw->origins.items[count->origin].process);
        for (uint32_t node = count->node; node != ROOT_NODE; node = raw->nodes.items[node].parent) {
            const struct frame *frame = &raw->frames.items[raw->nodes.items[node].frame];
            if (tally_image_of(tally, frame) != tally->images.items[owner - FIRST_IMAGE])
                continue;
            if (strncmp(name, path_last_part(binary->path), TASK_NAME_LENGTH) == 0)
                return NULL;
            other = name;
            break;
        }
    }
    return other && *other ? other : NULL;
}

static bool is_built_without_cfi(const struct binary *binary) {
    AUTO(elf_file_close) struct elf_file *elf = binary ? elf_file_open(binary->file) : NULL;
    return section_size(elf_file_find_section(elf, ".eh_frame")) < START_UP_CFI_SIZE;
}

static void add_remark(struct summary *summary, const struct tally *tally,
                       const struct remark *remark, struct figure share) {
    const struct note_kind *kind = remark->diagnosis.kind;
    const struct owner_faults *faults = remark->faults;
    double frames = 100.0 * (double)faults->unnamed_frames / (double)MAX(summary->frames, 1);
    bool is_partly_named = faults->named_frames > faults->unnamed_frames / 10;
    note_add(&summary->notes, kind,
             FIGURE(binary, subject_of(tally, remark->owner, is_partly_named)), share,
             remark->diagnosis.detail, FIGURE_IF(is_partly_named, partly_named, 1),
             FIGURE_IF(remark->is_of_names, frames, frames),
             FIGURE_IF(remark->is_of_names, run_as, other_name_of(tally, remark->owner)),
             FIGURE_IF(kind == NOTE_CUT_WITHOUT_CFI &&
                           is_built_without_cfi(binary_of(tally, remark->owner)),
                       built_without_cfi, 1));
}

static void add_largest(struct summary *summary, const struct tally *tally, remark_list *remarks) {
    vector_sort(remarks, by_share);
    remarks->count = MIN(remarks->count, NOTES_OF_A_KIND);
    VECTOR_EACH(remark, remarks) {
        struct figure share = FIGURE_IF(remark->share >= WORTH_A_NOTE, share, remark->share);
        if (remark->diagnosis.kind == NOTE_JIT_UNNAMED && tally->jit_advice.count) {
            /* The share is of them all together, so only the first has it. */
            VECTOR_EACH(advice, &tally->jit_advice) {
                note_add_with(&summary->notes, advice, share);
                share = (struct figure){0};
            }
        } else {
            add_remark(summary, tally, remark, share);
        }
    }
    vector_free(remarks);
}

static void remark_on_names(remark_list *remarks, size_t owner, double share,
                            const struct owner_faults *faults) {
    struct diagnosis diagnosis = faults->of_names;
    if (owner == OWNER_GENERATED)
        diagnosis.kind = NOTE_JIT_UNNAMED;
    if (!diagnosis.kind)
        return;
    if (share >= WORTH_A_NOTE || diagnosis.always_tell)
        vector_push(remarks, (struct remark){share, owner, diagnosis, faults, true});
}

static const struct note_kind *diagnose_depth(const struct tally *tally) {
    const struct record_options *options = tally->options;
    if (options->never_joins)
        return NOTE_DEEP_WITHOUT_JOINS;
    if (options->call_graph.dump_size)
        return NOTE_DEEP_WITH_CHOSEN_DUMP;
    if (tally->extends_stacks)
        return NOTE_DEEP_AT_HIGH_RATE;
    if (tally->never_extends)
        return NOTE_DEEP_AT_THIS_EVENT;
    if (tally->lacks_watchpoints)
        return NOTE_DEEP_WITHOUT_WATCHPOINTS;
    return geteuid() ? NOTE_DEEP_UNPRIVILEGED : NOTE_DEEP_ON_OLD_KERNEL;
}

static const struct note_kind *diagnose_cut(const struct tally *tally, size_t owner,
                                            enum stack_end end) {
    const struct binary *binary = binary_of(tally, owner);
    enum unwind_method method = tally->options->call_graph.method;
    if (method == UNWIND_LBR)
        return NOTE_CUT_BY_LBR;
    if (method == UNWIND_FP)
        return NOTE_CUT_BY_FRAME_POINTERS;
    if (binary && binary->file < 0)
        return NOTE_CUT_WITHOUT_FILE;
    switch (end) {
    case END_UNREADABLE:
        return NOTE_CUT_UNREADABLE;
    case END_OUT_OF_MEMORY_COPY:
        return diagnose_depth(tally);
    case END_OTHER_STACK:
        return NOTE_CUT_ON_GO_SYSTEM_STACK;
    case END_SIGNAL_STACK:
        return NOTE_CUT_AT_SIGNAL_STACK;
    case END_UNMAPPED:
        return NOTE_CUT_AT_UNKNOWN_CODE;
    case END_UNCONFIRMED:
        return NOTE_CUT_UNCONFIRMED;
    case END_ON_HEAP:
        return NOTE_CUT_IN_VIRTUAL_THREAD;
    case END_IN_UNREAD_RUNTIME:
        return NOTE_CUT_IN_UNREAD_RUNTIME;
    default:
        return owner == OWNER_GENERATED ? NOTE_CUT_IN_JIT_CODE : NOTE_CUT_WITHOUT_CFI;
    }
}

static void note_losses(struct summary *summary, const struct tally *tally, double overflow_share) {
    if (overflow_share > 0)
        note_add(&summary->notes, NOTE_STACKS_OVERFLOWED, FIGURE(share, overflow_share));
    if (tally->lost_sideband)
        note_add(&summary->notes, NOTE_MAPPINGS_LOST, FIGURE(count, tally->lost_sideband));
    /* These record every event, and have words of their own for a loss. */
    bool has_rate =
        fnmatch("@(offcpu|wall|lock|alloc|leak)", tally->options->event ?: "", FNM_EXTMATCH);
    if (summary->shortened)
        note_add(&summary->notes, has_rate ? NOTE_STACKS_SHORTENED : NOTE_EVENT_STACKS_SHORTENED,
                 FIGURE(count, summary->shortened));
    if (has_rate && summary->lost + summary->throttled > summary->samples / 100)
        note_add(&summary->notes, NOTE_SAMPLES_LOST);
}

void trust_add_notes(struct summary *summary, const struct tally *tally,
                     const struct owner_faults *faults) {
    double per_sample = 100.0 / (double)MAX(summary->samples, 1);
    remark_list of_names = {0}, of_cuts = {0};
    uint64_t overflow = 0;
    for (size_t owner = OWNER_NONE; owner < FIRST_IMAGE + tally->images.count; owner++) {
        overflow += faults[owner].cut[END_OVERFLOW];
        if (owner == OWNER_NONE)
            continue;
        remark_on_names(&of_names, owner, (double)faults[owner].unnamed * per_sample,
                        &faults[owner]);
        for (enum stack_end end = 0; end < END_OVERFLOW; end++) {
            double share = (double)faults[owner].cut[end] * per_sample;
            if (share >= WORTH_A_NOTE)
                vector_push(&of_cuts,
                            (struct remark){
                                share, owner, {diagnose_cut(tally, owner, end)}, &faults[owner]});
        }
    }
    add_largest(summary, tally, &of_cuts);
    add_largest(summary, tally, &of_names);
    note_losses(summary, tally, (double)overflow * per_sample);
}
