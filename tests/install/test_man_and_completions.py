"""The man page and the completions have what --help has."""

import re
import subprocess

import pytest
from surface import command_options

# Each script prints what its shell offers for $LINE. Each line starts with one offered word.
COMPLETERS = {
    "bash": """
        read -ra COMP_WORDS <<<"$LINE"
        [[ $LINE != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        source "$SCRIPT"
        _checkmill checkmill "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "fish": "source $SCRIPT; complete -C $LINE",
    # zsh completes only on a terminal, so this drives a second zsh on a pseudo-terminal.
    "zsh": """
        zmodload zsh/zpty
        cp $SCRIPT _checkmill
        >setup <<'END'
            fpath=($PWD $fpath); autoload -U compinit; compinit -u -D
            compadd() {
                local -a found
                if [[ ${@[1,(i)(-|--)]} == *-(O|A|D)\\ * ]]; then builtin compadd "$@"; return; fi
                builtin compadd -O found "$@"; print -rl -- $found >>offered; builtin compadd "$@"
            }
            finish() { zle complete-word; kill -9 $$ }
            zle -N finish; bindkey '^I' finish; print READY$((1 + 1))
END
        : >offered
        zpty inner zsh -f -i
        zpty -w inner 'source ./setup'
        zpty -r inner output '*READY2*'
        zpty -w -n inner "$LINE"$'\\t'
        while zpty -r inner output; do :; done
        cat offered
    """,
}


@pytest.fixture
def made(build):
    return build / "cli" / "checkmill"


@pytest.mark.parametrize("shell", COMPLETERS)
def test_a_shell_offers_commands_options_and_choices(checkmill, made, shell):
    def offered(line):
        env = checkmill.env | {"SCRIPT": f"{made}.{shell}", "LINE": f"checkmill {line}"}
        env |= {"HOME": str(checkmill.folder), "TERM": "vt100"}
        command = shell, "-c", COMPLETERS[shell]
        printed = subprocess.check_output(command, env=env, cwd=checkmill.folder, timeout=60)
        return {line.split()[0] for line in printed.decode().splitlines() if line.strip()}

    commands = {name: set(options) for name, _, options in command_options(checkmill)}
    assert offered("") - {"--help", "--version"} == {name.split()[0] for name in commands}
    assert offered("ergo ") == {"mine", "scan", "verify"}
    for name in "ergo mine", "integrate", "plaid search", "devices":
        assert offered(f"{name} --") == commands[name]
    assert offered("plaid index x.npy --nbits ") == {"1", "2", "4", "8"}
    assert offered("integrate --rule t") == {"trapezoid"}


def test_the_man_page(checkmill, made):
    command = "mandoc", "-Tascii", "-Owidth=300", "-Werror", f"{made}.man"
    page = re.sub(".\b", "", subprocess.check_output(command, text=True))
    common = page.split("\nOPTIONS\n")[1].split("\nCOMMANDS\n")[0]
    for name, usage, options in command_options(checkmill):
        section = re.split(r"\n {0,3}\w", page.split(f"\n   {name}\n")[1])[0]
        assert f"checkmill {usage}" in section
        assert set(re.findall(r"^ {7}(--\S+)", section + common, re.M)) == set(options)
