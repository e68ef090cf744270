"""`natron completion`: print the script that completes commands, flags, functions and minion ids in bash or zsh."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Iterable
from itertools import pairwise

from natron.cli import flags
from natron.cli.main import LAUNCHERS, commands
from natron.cli.main import main as natron
from natron.errors import NatronError

# Candidates are read a line at a time and quoted, so that a minion's id is never expanded by the shell.
_SCRIPTS = {
    "bash": """\
_natron() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        printf -v word %q "$word"
        COMPREPLY+=("$word")
    done < <(natron completion --words -- "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null)
    if [[ ${COMPREPLY[0]-} == *. ]]; then compopt -o nospace; fi
}
complete -o default -F _natron natron""",
    "zsh": """\
#compdef natron
_natron() {
    local -a found
    found=(${(f)"$(natron completion --words -- "${(@Q)words[1,CURRENT]}" 2>/dev/null)"})
    (( $#found )) || { _files; return }
    compadd -S '' -- ${(M)found:#*.}
    compadd -- ${found:#*.}
}
if [[ $funcstack[1] == _natron ]]; then _natron "$@"; else compdef _natron natron; fi""",
}
_TARGETED = ("exec", "cp", "plan", "rollout")
_KEY_FLAGS = {"-a": "minions_pre", "-r": "minions_pre", "-d": "", "-f": "", "-p": ""}


def main(argv: list[str]) -> int:
    line = flags.parse(
        "completion",
        argv,
        "bash | zsh",
        about='Put this in your shell\'s start-up file:  eval "$(natron completion bash)"',
        extra=[flags.Flag("--words", "words", help="Print what can complete the last of the words that follow")],
    )
    if line["words"] and len(line.words) > 1:
        program, *before, typed = line.words
        before = [LAUNCHERS[program], *before] if program in LAUNCHERS else before
        with contextlib.suppress(NatronError):
            for candidate in _candidates(before, typed):
                if candidate.startswith(typed):
                    print(candidate)
    elif len(line.words) == 1 and line.words[0] in _SCRIPTS:
        print(_SCRIPTS[line.words[0]])
    else:
        raise line.misuse("Name a shell: bash or zsh")
    return 0


def _candidates(before: list[str], typed: str) -> Iterable[str]:
    if not before:
        return commands()
    command, *words = before
    options = _options(command)
    if typed.startswith("-"):
        return options
    config_dir = next((value for flag, value in pairwise(words) if flag in ("-c", "--config-dir")), None)
    if words and options.get(words[-1]):
        return _keys(config_dir, _KEY_FLAGS[words[-1]]) if command == "key" and words[-1] in _KEY_FLAGS else ()
    given = [word for flag, word in pairwise(["", *words]) if word[:1] != "-" and not options.get(flag)]
    if command in _TARGETED and not given:
        return _keys(config_dir, "minions")
    if (command, len(given)) in (("exec", 1), ("ssh", 1), ("call", 0), ("run", 0)):
        return _functions("runners" if command == "run" else "modules", typed)
    return ()


def _options(command: str) -> dict[str, bool]:
    """A command's flags, and whether each takes a value. Its help is the one place that lists them all."""
    with contextlib.redirect_stdout(io.StringIO()) as usage, contextlib.suppress(SystemExit):
        natron([command, "--help"])
    rows = re.findall(r"^ +(-[\w-]+(?:, -[\w-]+)*)( [A-Z])?", usage.getvalue(), re.MULTILINE)
    return {name: bool(placeholder) for names, placeholder in rows for name in names.split(", ")}


def _keys(config_dir: str | None, section: str) -> list[str]:
    from natron.config.load import load_config
    from natron.wire.fleet import local_fleet

    keys = local_fleet(load_config("master", config_dir).paths.socket).wheel("key.list_all")
    return keys[section] if section else [name for kind, names in keys.items() if kind != "local" for name in names]


def _functions(kind: str, typed: str) -> list[str]:
    """Families first, so that only one of them is ever imported."""
    from natron.sdk.registry import REGISTRIES

    family, dot, _ = typed.partition(".")
    return REGISTRIES[kind].names(family) if family and dot else [f"{each}." for each in REGISTRIES[kind].families()]
