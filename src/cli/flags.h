/* Command-line flags as tables, from which both the parser and --help are made. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Stores `value` (NULL for a switch) in `field`. An error says what was expected; the parser adds
 * the flag's name. */
typedef struct error *flag_parser(void *field, const char *value);

struct flag {
    char letter;          /* or 0 */
    const char *name;     /* or NULL; any unique prefix is accepted */
    const char *argument; /* its name in --help, or NULL for a switch */
    const char *help;     /* NULL hides the flag */
    flag_parser *parse;
    size_t offset; /* of the field in the group's target */
};

struct flag_group {
    const char *title;
    const struct flag *flags; /* ends with {0} */
    void *target;
};

struct syntax {
    const char *usage;               /* what --help prints above the flags */
    const char *closing;             /* and below them, or NULL */
    const struct flag_group *groups; /* ends with {0} */
    bool operands_end_flags;         /* the first operand starts a command line of its own */
    bool takes_single_dash;          /* -title means --title, as in Perl */
};

struct operands {
    char **items; /* inside argv, ending with NULL */
    int count;
};

/* argv[0] is skipped. -h and --help print to stdout and exit. */
MUST_USE struct error *flags_parse(const struct syntax *syntax, int argc, char **argv,
                                   struct operands *operands);

/* Makes the next flags_parse show its syntax to `inspect` and fail, which ends its subcommand. */
typedef void syntax_inspector(void *context, const struct syntax *syntax);
void flags_inspect_next(syntax_inspector *inspect, void *context);

flag_parser flag_switch;    /* bool */
flag_parser flag_text;      /* const char * */
flag_parser flag_text_list; /* string_list, one item for each use */
flag_parser flag_count;     /* uint64_t above zero */
flag_parser flag_percent;   /* double from 0 to 100, from "2" or "2.5%" */
flag_parser flag_size;      /* uint64_t bytes, from "256M" or "2G" */
flag_parser flag_duration;  /* uint64_t nanoseconds, from "30", "1.5s", "250ms", "5m", "2h" */

/* What flag_duration accepts, and zero. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
