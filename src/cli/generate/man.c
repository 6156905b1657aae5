#include "base/text.h"
#include "cli/generate/reference.h"

extern const char man_opening[], man_closing[];

/* One line of roff that says `text` and nothing else. */
static void print_text(const char *text) {
    printf("\\&");
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            printf("\\%c", *text == '-' ? '-' : 'e');
        else
            putchar(*text == '\n' ? ' ' : *text);
    }
}

static void print_line(const char *request, const char *text) {
    printf("%s", request);
    print_text(text);
    putchar('\n');
}

/* The lines of "Usage:", each of which may have its meaning in a second column, and then prose. */
static void print_usage(const char *usage) {
    AUTO(free) char *copy = xstrdup(usage + strcspn(usage, " "));
    char *rest = copy;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        line += strspn(line, " ");
        char *gap = strstr(line, "  ");
        if (gap)
            *gap++ = '\0';
        print_line(gap ? ".TP\n.B " : ".PP\n.B ", line);
        if (gap)
            print_line("", gap + strspn(gap, " "));
    }
    if (rest)
        print_line(".PP\n", rest);
}

static void print_flags(const struct listed_group *group) {
    VECTOR_EACH(listed, &group->flags) {
        const struct flag *flag = listed->flag;
        printf(".TP\n");
        if (flag->letter)
            printf("\\fB\\-%c\\fR%s", flag->letter, flag->name ? ", " : "");
        if (flag->name) {
            printf("\\fB\\-\\-");
            print_text(flag->name);
        }
        if (flag->argument) {
            printf(" \\fI");
            print_text(flag->argument);
        }
        print_line("\\fR\n", flag->help);
    }
}

/* Returns the first that has the group, and appends the names of all of them. */
static const struct listed_command *find_users(const reference *commands,
                                               const struct listed_group *wanted, buffer *names) {
    const struct listed_command *first = NULL;
    VECTOR_EACH(command, commands) {
        VECTOR_EACH(group, &command->groups) {
            if (group->table == wanted->table) {
                buffer_printf(names, "%s%s", first ? ", " : "", command->name);
                first = first ?: command;
            }
        }
    }
    return first;
}

static void print_groups(const reference *commands, const struct listed_command *command,
                         bool shared_ones) {
    VECTOR_EACH(group, &command->groups) {
        AUTO_VECTOR buffer names = {0};
        bool is_first = find_users(commands, group, &names) == command;
        bool is_shared = strcmp(buffer_text(&names), command->name) != 0;
        if (!is_first || is_shared != shared_ones)
            continue;
        AUTO(free) char *title = xasprintf("%s (%s)", group->title, buffer_text(&names));
        print_line(".SS ", is_shared ? title : group->title);
        print_flags(group);
    }
}

void write_man_page(const reference *commands) {
    printf(".TH SCORCH 1 \"\" \"scorch " SCORCH_VERSION "\" \"User Commands\"\n%s", man_opening);
    VECTOR_EACH(command, commands) {
        printf(".SH SCORCH ");
        for (const char *letter = command->name; *letter; letter++)
            putchar(*letter - 'a' + 'A');
        putchar('\n');
        print_usage(command->usage);
        if (*command->closing)
            print_line(".PP\n", command->closing);
        print_groups(commands, command, false);
    }
    printf(".SH SHARED FLAGS\n");
    VECTOR_EACH(command, commands)
        print_groups(commands, command, true);
    printf("%s", man_closing);
}
