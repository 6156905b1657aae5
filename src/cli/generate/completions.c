#include "base/text.h"
#include "cli/generate/reference.h"

#define GENERATED "man bash zsh fish"

enum value { VALUE_NONE, VALUE_FREE, VALUE_CHOICE, VALUE_FILE, VALUE_FOLDER, VALUE_PID };

static enum value value_of(const struct listed_flag *listed) {
    const char *argument = listed->flag->argument;
    if (!argument)
        return VALUE_NONE;
    if (listed->choices.count)
        return VALUE_CHOICE;
    if (strcmp(argument, "FILE") == 0)
        return VALUE_FILE;
    if (strcmp(argument, "DIR") == 0 || strcmp(argument, "PATH") == 0)
        return VALUE_FOLDER;
    return text_starts_with(argument, "PID") ? VALUE_PID : VALUE_FREE;
}

#define EACH_FLAG(listed, command)                                                                 \
    VECTOR_EACH(group_, &(command)->groups)                                                        \
        VECTOR_EACH(listed, &group_->flags)

static void print_choices(const struct listed_flag *listed) {
    VECTOR_EACH(choice, &listed->choices)
        printf("%s%s", choice == listed->choices.items ? "" : " ", *choice);
}

static void print_names(const reference *commands, char separator) {
    VECTOR_EACH(command, commands) {
        if (command != commands->items)
            putchar(separator);
        printf("%s", command->name);
    }
}

static void print_spellings(const struct flag *flag, const char *separator) {
    if (flag->letter)
        printf("-%c%s", flag->letter, flag->name ? separator : "");
    if (flag->name)
        printf("--%s", flag->name);
}

/* For between single quotes. Those of `specials` get a backslash. */
static void print_quoted(const char *text, const char *specials) {
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr(specials, *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

static void print_bash_command(const struct listed_command *command) {
    static const char *const actions[] = {
        [VALUE_FREE] = "return",
        [VALUE_CHOICE] = "words='",
        [VALUE_FILE] = "_filedir; return",
        [VALUE_FOLDER] = "_filedir -d; return",
        [VALUE_PID] = "words=$(cd /proc && echo [0-9]*)",
    };
    printf("    %s)\n        case $prev in\n", command->name);
    EACH_FLAG(listed, command) {
        enum value value = value_of(listed);
        if (value == VALUE_NONE)
            continue;
        printf("        ");
        print_spellings(listed->flag, " | ");
        printf(") %s", actions[value]);
        print_choices(listed);
        printf("%s ;;\n", value == VALUE_CHOICE ? "'" : "");
    }
    printf("        esac\n        flags='--help");
    EACH_FLAG(listed, command) {
        putchar(' ');
        print_spellings(listed->flag, " ");
    }
    printf("'\n        ;;\n");
}

void write_bash_completion(const reference *commands) {
    printf("_scorch() {\n"
           "    local cur prev words cword split at flags subcommand=%s\n"
           "    _init_completion -s || return\n"
           "    case $((cword > 1))${words[1]} in\n"
           "    1--generate)\n"
           "        mapfile -t COMPREPLY < <(compgen -W '" GENERATED "' -- \"$cur\")\n"
           "        return\n"
           "        ;;\n"
           "    1@(",
           commands->items[0].name);
    print_names(commands, '|');
    printf(")) subcommand=${words[1]} ;;\n"
           "    esac\n"
           "    for ((at = 1; at < COMP_CWORD; at++)); do\n"
           "        if [[ $subcommand == %s && ${COMP_WORDS[at]} == -- ]]; then\n"
           "            _command_offset $((at + 1))\n"
           "            return\n"
           "        fi\n"
           "    done\n"
           "    words=()\n"
           "    case $subcommand in\n",
           commands->items[0].name);
    VECTOR_EACH(command, commands)
        print_bash_command(command);
    printf("    esac\n"
           "    if ((cword == 1)) && [[ ! $words ]]; then\n"
           "        [[ $cur == -* ]] && words=\"$flags --generate --version\" || words='");
    print_names(commands, ' ');
    printf("'\n"
           "    elif [[ ! $words ]]; then\n"
           "        [[ $cur == -* ]] && words=$flags || _filedir\n"
           "    fi\n"
           "    [[ ! $words ]] || mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$cur\")\n"
           "}\n"
           "complete -F _scorch scorch\n");
}

static void print_zsh_flag(const struct listed_flag *listed) {
    static const char *const actions[] = {
        [VALUE_FREE] = " ",           [VALUE_CHOICE] = "(",  [VALUE_FILE] = "_files",
        [VALUE_FOLDER] = "_files -/", [VALUE_PID] = "_pids",
    };
    const struct flag *flag = listed->flag;
    enum value value = value_of(listed);
    bool has_both = flag->letter && flag->name;
    printf("            '*'%s", has_both ? "{" : "");
    if (flag->letter)
        printf("-%c%s%s", flag->letter, value ? "+" : "", has_both ? "," : "");
    if (flag->name)
        printf("--%s%s", flag->name, value ? "=" : "");
    printf("%s'[", has_both ? "}" : "");
    print_quoted(flag->help, "[]\\");
    putchar(']');
    if (value) {
        putchar(':');
        print_quoted(flag->argument, ":\\");
        printf(":%s", actions[value]);
        print_choices(listed);
    }
    printf("%s' \\\n", value == VALUE_CHOICE ? ")" : "");
}

void write_zsh_completion(const reference *commands) {
    printf("#compdef scorch\n\n"
           "local subcommand=%s\n"
           "local -a subcommands=(",
           commands->items[0].name);
    print_names(commands, ' ');
    printf(")\n"
           "if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
           "    _describe subcommand subcommands\n"
           "    return\n"
           "elif ((CURRENT == 2)); then\n"
           "    compadd -- --generate --version\n"
           "elif [[ $words[2] == --generate ]]; then\n"
           "    compadd " GENERATED "\n"
           "    return\n"
           "elif ((subcommands[(Ie)$words[2]])); then\n"
           "    subcommand=$words[2]\n"
           "    shift words\n"
           "    ((CURRENT--))\n"
           "fi\n"
           "case $subcommand in\n");
    VECTOR_EACH(command, commands) {
        printf("    %s)\n        _arguments -s -S '--help[list the flags]' \\\n", command->name);
        EACH_FLAG(listed, command) {
            print_zsh_flag(listed);
        }
        printf("            '%s'\n        ;;\n",
               command->takes_command ? "(-)*:::command:_normal" : "*:profile:_files");
    }
    printf("esac\n");
}

static void print_fish_flag(const char *subcommand, const struct listed_flag *listed) {
    static const char *const actions[] = {
        [VALUE_NONE] = "",
        [VALUE_FREE] = " -x",
        [VALUE_CHOICE] = " -xa '",
        [VALUE_FILE] = " -rF",
        [VALUE_FOLDER] = " -xa '(__fish_complete_directories)'",
        [VALUE_PID] = " -xa '(__fish_complete_pids)'",
    };
    const struct flag *flag = listed->flag;
    printf("complete -c scorch -n '__scorch_in %s'", subcommand);
    if (flag->letter)
        printf(" -s %c", flag->letter);
    if (flag->name)
        printf(" -l %s", flag->name);
    printf("%s", actions[value_of(listed)]);
    print_choices(listed);
    printf("%s -d '", value_of(listed) == VALUE_CHOICE ? "'" : "");
    print_quoted(flag->help, "\\");
    printf("'\n");
}

void write_fish_completion(const reference *commands) {
    printf("set -g __scorch_subcommands ");
    print_names(commands, ' ');
    printf("\n"
           "function __scorch_in\n"
           "    set -l words (commandline -opc) ''\n"
           "    contains -- -- $words; and return 1\n"
           "    contains -- $words[2] $__scorch_subcommands; or set words[2] %s\n"
           "    test $words[2] = $argv[1]\n"
           "end\n"
           "set -l first 'test (count (commandline -opc)) = 1'\n"
           "complete -c scorch -n $first -fa '$__scorch_subcommands'\n"
           "complete -c scorch -n $first -l version\n"
           "complete -c scorch -n $first -l generate -xa '" GENERATED "'\n"
           "complete -c scorch -s h -l help -d 'list the flags'\n",
           commands->items[0].name);
    VECTOR_EACH(command, commands) {
        EACH_FLAG(listed, command) {
            print_fish_flag(command->name, listed);
        }
    }
}
