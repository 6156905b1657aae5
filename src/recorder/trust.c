#include "recorder/trust.h"

#include <fnmatch.h>

#include "base/text.h"
#include "capture/sample_program.h"

#define WORTH_A_NOTE 0.5 /* per cent of samples */
#define NOTES_OF_A_KIND 3

struct remark {
    double share;
    char *text;
};
typedef VECTOR(struct remark) remark_list;

static int by_share(const void *left, const void *right) {
    return COMPARE(((const struct remark *)right)->share, ((const struct remark *)left)->share);
}

static void add_largest(struct summary *summary, remark_list *remarks) {
    vector_sort(remarks, by_share);
    for (size_t at = 0; at < remarks->count; at++) {
        if (at < NOTES_OF_A_KIND)
            string_list_add_once(&summary->notes, remarks->items[at].text);
        else
            free(remarks->items[at].text);
    }
    vector_free(remarks);
}

static void remark(remark_list *remarks, double share, const char *subject, const char *cause,
                   const char *remedy) {
    vector_push(remarks, (struct remark){share, xasprintf("%s %s (%.1f%% of samples): %s", subject,
                                                          cause, share, remedy)});
}

static const struct binary *binary_of(const struct tally *tally, size_t home) {
    return home >= FIRST_IMAGE ? tally->images.items[home - FIRST_IMAGE]->binary : NULL;
}

static const char *subject_of(const struct tally *tally, size_t home) {
    const struct binary *binary = binary_of(tally, home);
    return binary ? path_last_part(binary->path) : home == HOME_KERNEL ? "the kernel" : "JIT code";
}

static void remark_on_names(remark_list *remarks, const struct tally *tally, size_t home,
                            double share, struct symbolizer *symbolizer) {
    struct diagnosis diagnosis = {"has no names", "have its runtime write /tmp/perf-PID.map"};
    if (tally->jit_advice.count)
        diagnosis.remedy = tally->jit_advice.items;
    if (home != HOME_GENERATED && (home != HOME_KERNEL || share > 0))
        diagnosis = symbolizer_diagnose(symbolizer, binary_of(tally, home));
    if (!diagnosis.cause)
        return;
    if (share >= WORTH_A_NOTE)
        remark(remarks, share, subject_of(tally, home), diagnosis.cause, diagnosis.remedy);
    else if (diagnosis.always_tell)
        vector_push(remarks, (struct remark){share, xasprintf("%s %s: %s", subject_of(tally, home),
                                                              diagnosis.cause, diagnosis.remedy)});
}

static struct diagnosis diagnose_cut(const struct tally *tally, size_t home, enum stack_end end) {
    const struct record_options *options = tally->options;
    const struct binary *binary = binary_of(tally, home);
    enum unwind_method method = options->call_graph.method;
    if (method == UNWIND_LBR)
        return (struct diagnosis){"has callers beyond the processor's 16 or 32 branch records",
                                  "leave out --call-graph"};
    if (method == UNWIND_FP)
        return (struct diagnosis){"is where the frame pointers end", "leave out --call-graph"};
    if (binary && binary->file < 0)
        return (struct diagnosis){"cannot be unwound without its file", "run scorch with sudo"};
    if (end == END_UNREADABLE)
        return (struct diagnosis){"had no readable stack, as during an exec or an exit",
                                  "nothing can bring those callers back"};
    if (end == END_OUT_OF_MEMORY_COPY)
        return (struct diagnosis){
            "has stacks beyond the copied memory, whose callers could not be established",
            options->never_joins                ? "leave out --no-join"
            : options->call_graph.dump_size     ? "leave out --call-graph"
            : geteuid()                         ? "run scorch with sudo, which copies up to 1 MiB"
            : !sample_program_can_copy_stacks() ? "Linux 5.15 with BTF lets scorch copy up to 1 MiB"
                                                : "a lower -F may help, up to a depth of 1 MiB"};
    if (end == END_OTHER_STACK)
        return (struct diagnosis){"ran on Go's system stack, with no link back to the goroutine",
                                  "nothing can bring those callers back"};
    if (end == END_UNMAPPED)
        return (struct diagnosis){"leads to a return address in no known code",
                                  "a coroutine's stack ends so; otherwise its CFI is at fault"};
    if (end == END_UNCONFIRMED)
        return (struct diagnosis){"was being replaced or unwound, or its VM had ended",
                                  "those callers cannot be known"};
    if (end == END_ON_HEAP)
        return (struct diagnosis){"runs in virtual threads, whose outer frames are on the heap",
                                  "use platform threads to see them"};
    if (home == HOME_GENERATED)
        return (struct diagnosis){"has no frame pointers, which cuts stacks",
                                  "have its runtime keep them"};
    return (struct diagnosis){"has code with neither CFI nor frame pointers, which cuts stacks",
                              "install its debug package, or build it with "
                              "-fasynchronous-unwind-tables"};
}

static void note_losses(struct summary *summary, const struct tally *tally, double overflow_share) {
    if (overflow_share > 0)
        vector_push(&summary->notes,
                    xasprintf("new stacks past the memory limit are under " MARKER_OVERFLOW
                              " (%.1f%% of samples): raise --max-memory",
                              overflow_share));
    if (tally->lost_sideband)
        vector_push(&summary->notes,
                    xasprintf("%s records of mappings and tasks were lost, and read again from "
                              "/proc: samples close to the loss may be missing or wrongly named",
                              text_grouped(tally->lost_sideband).text));
    /* These record every event, and have words of their own for a loss. */
    bool has_rate = fnmatch("@(offcpu|wall|alloc|leak)", tally->options->event ?: "", FNM_EXTMATCH);
    if (summary->shortened)
        vector_push(&summary->notes,
                    xasprintf("%s stacks were shortened to keep up%s",
                              text_grouped(summary->shortened).text, has_rate ? ": lower -F" : ""));
    if (has_rate && summary->lost + summary->throttled > summary->samples / 100)
        vector_push(&summary->notes,
                    xstrdup("samples came faster than they could be taken, so busy moments are "
                            "under-counted: lower -F, or raise -c"));
}

void trust_add_notes(struct summary *summary, const struct tally *tally,
                     const struct home_faults *faults, struct symbolizer *symbolizer) {
    double per_sample = 100.0 / (double)MAX(summary->samples, 1);
    remark_list of_names = {0}, of_cuts = {0};
    uint64_t overflow = 0;
    for (size_t home = HOME_NONE; home < FIRST_IMAGE + tally->images.count; home++) {
        overflow += faults[home].cut[END_OVERFLOW];
        if (home == HOME_NONE)
            continue;
        remark_on_names(&of_names, tally, home, (double)faults[home].unnamed * per_sample,
                        symbolizer);
        for (enum stack_end end = 0; end < END_OVERFLOW; end++) {
            double share = (double)faults[home].cut[end] * per_sample;
            if (share < WORTH_A_NOTE)
                continue;
            struct diagnosis diagnosis = diagnose_cut(tally, home, end);
            remark(&of_cuts, share, subject_of(tally, home), diagnosis.cause, diagnosis.remedy);
        }
    }
    add_largest(summary, &of_cuts);
    add_largest(summary, &of_names);
    note_losses(summary, tally, (double)overflow * per_sample);
}
