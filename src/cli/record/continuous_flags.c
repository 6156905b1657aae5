#include "cli/record/continuous_flags.h"

#include "base/clock.h"
#include "cli/record/history.h"

#define SHORTEST_WINDOW (100 * MILLISECOND)

#define FIELD(name) offsetof(struct continuous_options, name)

static const struct flag flags[] = {
    {0, "every", "TIME",
     "write a profile this often, to names with the time in them: -o '" EXAMPLE_PATTERN "'",
     flag_duration, FIELD(every)},
    {0, "keep", "N", "delete all but the newest N files that each -o pattern wrote", flag_count,
     FIELD(keep)},
    {0, "label", "KEY=VALUE", "a label for pprof files and --push; may be repeated", flag_label,
     FIELD(labels)},
    {0},
};

struct flag_group continuous_flags(struct continuous_options *options) {
    return (struct flag_group){"Continuous mode", flags, options};
}

struct error *continuous_options_check(struct continuous_options *options,
                                       struct outputs *outputs) {
    bool has_files = outputs_paths(outputs)->count;
    if (options->keep && (!options->every || !has_files))
        return error_usage("--keep goes with --every and -o");
    if (!options->every)
        return NULL;
    if (options->every < SHORTEST_WINDOW)
        return error_usage("--every: expected 100ms or more");
    if (!has_files)
        return error_usage("say where the windows go: -o '%s', or --push URL", EXAMPLE_PATTERN);
    if (time_range_is_set(&outputs_shape(outputs)->range))
        return error_usage("--from and --to do not go with --every: pass them to render or report");
    return NULL;
}

void continuous_options_free(struct continuous_options *options) {
    string_list_free(&options->labels);
}
