/* Prints the completion scripts for bash, zsh and fish. In a command such as "ergo scan", the first
 * word is called its family and the second its action. */
#include "commands.h"
#include "manual/manual.h"

#include <stdio.h>
#include <string.h>

typedef void option_printer(const command *cmd, const option *each);

static void print_each_option(const command *cmd, option_printer *print) {
    const option *const tables[] = {cmd->options, cmd->family_options, common_options};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const option *each = tables[i]; each && each->name; each++) print(cmd, each);
}

/* Returns the length of a command's first word. */
static int family_length(const command *cmd) {
    return (int)strcspn(cmd->name, " ");
}

static bool has_action(const command *cmd) {
    return strchr(cmd->name, ' ');
}

/* Returns a command's second word, or "" if it has none. */
static const char *action_of(const command *cmd) {
    return has_action(cmd) ? cmd->name + family_length(cmd) + 1 : "";
}

static bool same_family(const command *a, const command *b) {
    return b && strncmp(a->name, b->name, (size_t)family_length(a) + 1) == 0;
}

/* Returns whether this entry of all_commands is the first of its family. The commands of a family
 * are next to each other there. */
static bool opens_family(const command *const *place) {
    return place == all_commands || !same_family(*place, place[-1]);
}

/* Returns whether the option's value is one of a fixed set, which the help writes as a|b. */
static bool has_choices(const option *each) {
    return each->value_name && strchr(each->value_name, '|');
}

static void print_choices(const option *each) {
    for (const char *at = each->value_name; *at; at++) putchar(*at == '|' ? ' ' : *at);
}

/* Returns whether the option's value is a path, going by the name that the help gives the value. */
static bool takes_path(const option *each) {
    static const char *const signs[] = {"FILE", "DIR", "SAMPLES", ".npy"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(each->value_name, signs[i])) return true;
    return false;
}

/* Prints text that is to stand between single quotes, with a backslash before each character that
 * is in `special`. */
static void print_quoted(const char *text, const char *special) {
    for (; *text; text++) {
        if (strchr(special, *text)) putchar('\\');
        if (*text == '\'') printf("'\\'");
        putchar(*text);
    }
}

/* ---- bash ---- */

static void print_bash_name(const command *cmd, const option *each) {
    (void)cmd;
    printf(" %s", each->name);
}

static void print_bash_choices(const command *cmd, const option *each) {
    (void)cmd;
    if (!has_choices(each)) return;
    printf("        [[ $option != %s ]] || words='", each->name);
    print_choices(each);
    printf("'\n");
}

void print_bash_completion(void) {
    printf("_checkmill() {\n"
           "    local word=$2 option=$3 words=''\n"
           "    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n"
           "    ' ') words='--help --version");
    for (const command *const *each = all_commands; *each; each++)
        if (opens_family(each)) printf(" %.*s", family_length(*each), (*each)->name);
    printf("' ;;\n");
    for (const command *const *each = all_commands; *each; each++) {
        if (opens_family(each) && has_action(*each)) {
            printf("    '%.*s ') words='", family_length(*each), (*each)->name);
            for (const command *const *member = each; same_family(*each, *member); member++)
                printf(" %s", action_of(*member));
            printf("' ;;\n");
        }
        printf("    '%s '*)\n        [[ $word != -* ]] || words='", (*each)->name);
        print_each_option(*each, print_bash_name);
        printf("'\n");
        print_each_option(*each, print_bash_choices);
        printf("        ;;\n");
    }
    printf("    esac\n"
           "    # shellcheck disable=SC2207 # macOS's bash has no mapfile\n"
           "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
           "}\n"
           "complete -o default -F _checkmill checkmill\n");
}

/* ---- zsh ---- */

static void print_zsh_option(const command *cmd, const option *each) {
    (void)cmd;
    printf(" \\\n        '%s%s%s[", each->flags & OPTION_IN_ORDER ? "*" : "", each->name,
           each->value_name ? "=" : "");
    print_quoted(each->help, "[]\\");
    putchar(']');
    if (has_choices(each)) {
        printf(":value:(");
        print_choices(each);
        putchar(')');
    } else if (each->value_name) {
        putchar(':');
        print_quoted(each->value_name, ":");
        printf(":%s", takes_path(each) ? "_files" : " ");
    }
    putchar('\'');
}

static void print_zsh_item(const char *name, int length, const char *summary) {
    printf("\n        '%.*s%s", length, name, *summary ? ":" : "");
    print_quoted(summary, "\\");
    putchar('\'');
}

void print_zsh_completion(void) {
    const char *const describe = ")\n    _describe command items ;;\n";
    printf("#compdef checkmill\n"
           "local -a items\n"
           "case \"${words[2,CURRENT-1]} \" in\n"
           "' ')\n    items=(");
    for (const command *const *each = all_commands; *each; each++)
        if (opens_family(each))
            print_zsh_item((*each)->name, family_length(*each),
                           has_action(*each) ? "" : (*each)->summary);
    fputs(describe, stdout);
    for (const command *const *each = all_commands; *each; each++) {
        if (opens_family(each) && has_action(*each)) {
            printf("'%.*s ')\n    items=(", family_length(*each), (*each)->name);
            for (const command *const *member = each; same_family(*each, *member); member++)
                print_zsh_item(action_of(*member), (int)strlen(action_of(*member)),
                               (*member)->summary);
            fputs(describe, stdout);
        }
        const int words = has_action(*each) ? 2 : 1;
        printf("'%s '*)\n    shift %d words\n    ((CURRENT -= %d))\n    _arguments -S%s",
               (*each)->name, words, words, (*each)->operands[0] ? " '*:file:_files'" : "");
        print_each_option(*each, print_zsh_option);
        printf(" ;;\n");
    }
    printf("esac\n");
}

/* ---- fish ---- */

static void end_fish_line(const char *description) {
    printf(" -d '");
    print_quoted(description, "\\");
    printf("'\n");
}

static void print_fish_option(const command *cmd, const option *each) {
    printf("complete -c checkmill -n '__checkmill_after \"%s *\"' -l %s", cmd->name,
           each->name + strlen("--"));
    if (each->value_name) printf(takes_path(each) ? " -r" : " -x");
    if (has_choices(each)) {
        printf(" -a '");
        print_choices(each);
        putchar('\'');
    }
    end_fish_line(each->help);
}

void print_fish_completion(void) {
    printf("function __checkmill_after\n"
           "    set -l words (commandline -opc)\n"
           "    set -e words[1]\n"
           "    string match -q -- $argv[1] \"$words \"\n"
           "end\n");
    for (const command *const *each = all_commands; *each; each++) {
        const command *cmd = *each;
        if (opens_family(each)) {
            printf("complete -c checkmill -n '__checkmill_after \" \"' -f -a %.*s",
                   family_length(cmd), cmd->name);
            end_fish_line(has_action(cmd) ? "" : cmd->summary);
        }
        if (has_action(cmd)) {
            printf("complete -c checkmill -n '__checkmill_after \"%.*s \"' -f -a %s",
                   family_length(cmd), cmd->name, action_of(cmd));
            end_fish_line(cmd->summary);
        }
        print_each_option(cmd, print_fish_option);
    }
}
