#include "cli/flags.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"

#define FIRST_LONG_CODE 256
#define HELP_COLUMN 28
#define HELP_WIDTH 100

struct known_flag {
    const struct flag *flag;
    void *target;
};

struct parser {
    VECTOR(struct known_flag) flags;
    VECTOR(struct option) options;
    buffer letters;
};

static void parser_free(struct parser *parser) {
    vector_free(&parser->flags);
    vector_free(&parser->options);
    vector_free(&parser->letters);
}

static void print_wrapped(const char *text, int column) {
    while (*text) {
        int length = strcspn(text, " \n");
        if (column > HELP_COLUMN && column + length >= HELP_WIDTH)
            column = printf("\n%*s", HELP_COLUMN - 1, "") - 1;
        column += printf(" %.*s", length, text);
        text += length;
        if (*text && *text++ == '\n')
            column = HELP_WIDTH;
    }
    putchar('\n');
}

static void print_flag(const struct flag *flag) {
    int column =
        flag->letter ? printf("  -%c%s", flag->letter, flag->name ? ", " : "") : printf("      ");
    if (flag->name)
        column += printf("--%s", flag->name);
    if (flag->argument)
        column += printf(" %s", flag->argument);
    if (column >= HELP_COLUMN - 1)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - 1 - column, "");
    print_wrapped(flag->help, HELP_COLUMN - 1);
}

static void print_paragraph(const char *text) {
    printf("%s%s", text, text_ends_with(text, "\n") ? "" : "\n");
}

static _Noreturn void print_help(const struct syntax *syntax) {
    print_paragraph(syntax->usage);
    for (const struct flag_group *group = syntax->groups; group->flags; group++) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const struct flag *flag = group->flags; flag->parse; flag++) {
            if (flag->help)
                print_flag(flag);
        }
    }
    if (syntax->closing) {
        putchar('\n');
        print_paragraph(syntax->closing);
    }
    exit(0);
}

static void add_flag(struct parser *parser, const struct flag *flag, void *target) {
    if (flag->letter)
        buffer_printf(&parser->letters, "%c%s", flag->letter, flag->argument ? ":" : "");
    if (flag->name)
        vector_push(&parser->options,
                    (struct option){flag->name, flag->argument ? required_argument : no_argument,
                                    NULL, FIRST_LONG_CODE + parser->flags.count});
    vector_push(&parser->flags, (struct known_flag){flag, target});
}

static const struct known_flag *flag_for_code(const struct parser *parser, int code) {
    if (code >= FIRST_LONG_CODE)
        return &parser->flags.items[code - FIRST_LONG_CODE];
    VECTOR_EACH(known, &parser->flags) {
        if (code && known->flag->letter == code)
            return known;
    }
    return NULL;
}

static struct short_text spelling(const struct parser *parser, int code) {
    struct short_text name;
    if (code >= FIRST_LONG_CODE)
        snprintf(name.text, sizeof(name.text), "--%s", flag_for_code(parser, code)->flag->name);
    else
        snprintf(name.text, sizeof(name.text), "-%c", code);
    return name;
}

static struct error *unknown_long_flag(const struct parser *parser, const char *word) {
    int length = strcspn(word, "=");
    AUTO_VECTOR buffer candidates = {0};
    VECTOR_EACH(option, &parser->options) {
        if (option->name && length > 2 && strncmp(option->name, word + 2, length - 2) == 0)
            buffer_printf(&candidates, "%s--%s", candidates.count ? " or " : "", option->name);
    }
    if (candidates.count)
        return error_usage("%.*s is ambiguous: write %s", length, word, candidates.items);
    return error_usage("unknown flag %.*s: --help lists the flags", length, word);
}

static struct error *apply(const struct parser *parser, int code, char **argv) {
    if (code == ':')
        return error_usage("%s needs a value", spelling(parser, optopt).text);
    if (code == '?' && optopt >= FIRST_LONG_CODE)
        return error_usage("%s takes no value", spelling(parser, optopt).text);
    if (code == '?')
        return unknown_long_flag(parser, optopt ? spelling(parser, optopt).text : argv[optind - 1]);
    const struct known_flag *known = flag_for_code(parser, code);
    const char *value = known->flag->argument ? optarg : NULL;
    struct error *error = known->flag->parse((char *)known->target + known->flag->offset, value);
    if (error)
        error->is_usage = true;
    return error_wrap(error, "%s%s%s", spelling(parser, code).text, value ? " " : "", value ?: "");
}

static syntax_inspector *inspector;
static void *inspector_context;

void flags_inspect_next(syntax_inspector *inspect, void *context) {
    inspector = inspect;
    inspector_context = context;
}

struct error *flags_parse(const struct syntax *syntax, int argc, char **argv,
                          struct operands *operands) {
    if (inspector) {
        TAKE(inspector)(inspector_context, syntax);
        return error_new("the flags were only inspected");
    }
    static const struct flag help = {'h', "help", .parse = flag_switch};
    bool wants_help = false;
    CLEANUP(parser_free) struct parser parser = {0};
    buffer_append_text(&parser.letters, syntax->operands_end_flags ? "+:" : ":");
    for (const struct flag_group *group = syntax->groups; group->flags; group++) {
        for (const struct flag *flag = group->flags; flag->parse; flag++)
            add_flag(&parser, flag, group->target);
    }
    add_flag(&parser, &help, &wants_help);
    vector_push(&parser.options, (struct option){0});

    optind = 0;
    __auto_type next = syntax->takes_single_dash ? getopt_long_only : getopt_long;
    int code;
    while ((code = next(argc, argv, parser.letters.items, parser.options.items, NULL)) >= 0) {
        TRY(apply(&parser, code, argv));
        if (wants_help)
            print_help(syntax);
    }
    *operands = (struct operands){argv + optind, argc - optind};
    return NULL;
}

struct error *flag_switch(void *field, const char *value) {
    *(bool *)field = true;
    return NULL;
}

struct error *flag_text(void *field, const char *value) {
    *(const char **)field = value;
    return NULL;
}

struct error *flag_text_list(void *field, const char *value) {
    vector_push((string_list *)field, xstrdup(value));
    return NULL;
}

struct error *flag_count(void *field, const char *value) {
    char *end;
    uint64_t count = strtoull(value, &end, 10);
    if (*value < '0' || *value > '9' || *end || count == 0 || count > INT64_MAX)
        return error_usage("expected a whole number above zero");
    *(uint64_t *)field = count;
    return NULL;
}

struct error *flag_percent(void *field, const char *value) {
    char *end;
    double percent = strtod(value, &end);
    if (end == value || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
        return error_usage("expected a percentage, such as 2%%");
    *(double *)field = percent;
    return NULL;
}

bool parse_duration(const char *text, uint64_t *nanoseconds) {
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = {
        {"", SECOND},       {"s", SECOND},        {"ms", MILLISECOND},   {"us", MICROSECOND},
        {"m", 60 * SECOND}, {"h", 3600 * SECOND}, {"d", 86400 * SECOND},
    };
    char *end;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    for (size_t at = 0; at < ARRAY_LENGTH(units); at++) {
        double length = round(number * (double)units[at].length);
        if (strcmp(end, units[at].name) == 0 && length < 0x1p62) {
            *nanoseconds = (uint64_t)length;
            return true;
        }
    }
    return false;
}

struct error *flag_duration(void *field, const char *value) {
    if (!parse_duration(value, field) || *(uint64_t *)field == 0)
        return error_usage("expected a length of time above zero, such as 30, 250ms, 5m or 2h");
    return NULL;
}

struct error *flag_size(void *field, const char *value) {
    static const char units[] = "KMG";
    char *end;
    double number = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (!unit || end[1] || !(number > 0 && number < 1e9))
        return error_usage("expected a size such as 256M or 2G");
    *(uint64_t *)field = MAX(number * (double)(1 << 10 * (unit - units + 1)), 1);
    return NULL;
}
