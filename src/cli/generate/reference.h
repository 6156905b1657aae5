/* What `scorch --generate` writes the man page and the completions from: every subcommand's flag
 * tables, as its own parser is given them. */
#pragma once

#include "cli/flags.h"

struct listed_flag {
    const struct flag *flag;
    string_list choices; /* the words that its value may be, if it is not free */
};

struct listed_group {
    const char *title;
    const struct flag *table;
    VECTOR(struct listed_flag) flags; /* without the hidden ones */
};

struct listed_command {
    const char *name;
    char *usage, *closing;
    VECTOR(struct listed_group) groups;
    bool takes_command;
};

/* The default subcommand comes first. */
typedef VECTOR(struct listed_command) reference;

void write_man_page(const reference *commands);
void write_bash_completion(const reference *commands);
void write_zsh_completion(const reference *commands);
void write_fish_completion(const reference *commands);
