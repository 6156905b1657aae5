/* The flags of continuous mode. */
#pragma once

#include "cli/outputs.h"
#include "cli/record/labels.h"
#include "push/options.h"

struct continuous_options {
    uint64_t every; /* 0: one recording */
    uint64_t keep;  /* 0: all */
    string_list labels;
    struct push_options push;
};

struct flag_group continuous_flags(struct continuous_options *options);
/* Fails if flags do not go together, and fills in the defaults. */
MUST_USE struct error *continuous_options_check(struct continuous_options *options,
                                                struct outputs *outputs);
void continuous_options_free(struct continuous_options *options);
