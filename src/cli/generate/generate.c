#include <ctype.h>
#include <errno.h>

#include "base/buffer.h"
#include "cli/commands.h"
#include "cli/generate/reference.h"

static bool accepts(const struct flag *flag, void *target, const char *value) {
    AUTO(error_free) struct error *error = flag->parse((char *)target + flag->offset, value);
    return !error;
}

/* The words of a flag's help that its parser accepts, unless it takes just anything. */
static string_list find_choices(const struct flag *flag, void *target) {
    string_list choices = {0};
    if (!flag->argument || accepts(flag, target, "anything"))
        return choices;
    AUTO(free) char *words = xasprintf("%s %s", flag->argument, flag->help);
    for (char *rest = words, *word; (word = strsep(&rest, " ,;:.|()[]"));) {
        if (islower((unsigned char)*word) && accepts(flag, target, word))
            string_list_add_once(&choices, xstrdup(word));
    }
    return choices;
}

static void list_syntax(void *context, const struct syntax *syntax) {
    struct listed_command *listed = context;
    listed->usage = xstrdup(syntax->usage);
    listed->closing = xstrdup(syntax->closing ?: "");
    listed->takes_command = syntax->operands_end_flags;
    for (const struct flag_group *group = syntax->groups; group->flags; group++) {
        struct listed_group copy = {group->title ?: "Flags", group->flags};
        for (const struct flag *flag = group->flags; flag->parse; flag++) {
            if (flag->help)
                vector_push(&copy.flags,
                            (struct listed_flag){flag, find_choices(flag, group->target)});
        }
        vector_push(&listed->groups, copy);
    }
}

static reference list_commands(void) {
    reference commands = {0};
    for (const struct subcommand *each = subcommands; each->name; each++) {
        struct listed_command listed = {each->name};
        int status = 0;
        flags_inspect_next(list_syntax, &listed);
        error_free(each->run(1, (char *[]){(char *)each->name, NULL}, &status));
        vector_push(&commands, listed);
    }
    return commands;
}

static void reference_free(reference *commands) {
    VECTOR_EACH(listed, commands) {
        VECTOR_EACH(group, &listed->groups) {
            VECTOR_EACH(flag, &group->flags)
                string_list_free(&flag->choices);
            vector_free(&group->flags);
        }
        vector_free(&listed->groups);
        free(listed->usage);
        free(listed->closing);
    }
    vector_free(commands);
}

struct error *command_generate(int argc, char **argv, int *status) {
    static const struct {
        const char *name;
        void (*write)(const reference *commands);
    } kinds[] = {
        {"man", write_man_page},
        {"bash", write_bash_completion},
        {"zsh", write_zsh_completion},
        {"fish", write_fish_completion},
    };
    for (size_t at = 0; argc == 2 && at < ARRAY_LENGTH(kinds); at++) {
        if (strcmp(argv[1], kinds[at].name) == 0) {
            CLEANUP(reference_free) reference commands = list_commands();
            kinds[at].write(&commands);
            bool failed = fflush(stdout) != 0 || ferror(stdout);
            return failed ? error_system(errno, "cannot write to standard output") : NULL;
        }
    }
    return error_usage("--generate takes one of man, bash, zsh and fish");
}
