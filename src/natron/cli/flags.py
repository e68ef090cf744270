"""Reads a command line against `flags.tsv`, which classifies every flag of Salt's commands.

    line = flags.parse("exec", argv, "TARGET FUNCTION [ARGUMENTS...]", extra=[Flag("--live", "live", help="...")])
    opts = line.load_config("master")  # -c, and every flag whose dest is `opts.KEY`
    line.words, line["timeout"], line["tgt_type"] or "glob"

A command of Natron's own, such as `check`, gets the rows marked `all`, and those of any `groups` that it names.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from natron.config.settings import Config, Role
from natron.config.values import normalise
from natron.errors import UsageError, did_you_mean

GROUPS = {
    "output": ("call", "exec", "run", "key", "cp", "ssh"),
    "daemon": ("master", "minion", "proxy", "api"),
    "target": ("exec", "cp", "ssh"),
}
"""Names that a row may use for several commands."""


class Flag(NamedTuple):
    names: str
    """Its spellings, separated by spaces."""
    dest: str
    """Its name in the result. With `opts.KEY` it also overrides that config key."""
    kind: str = "switch"
    """`switch`; `const:WORD`; `append`; `yaml`; or a config type such as `str`, `int`, `float` or `=a,b`."""
    help: str = ""
    """What it does, or why it is harmless or refused."""
    status: str = "supported"

    @property
    def takes_value(self) -> bool:
        return self.kind != "switch" and not self.kind.startswith("const:")

    @property
    def placeholder(self) -> str:
        return self.dest.removeprefix("opts.").upper() if self.takes_value else ""


class CommandLine(dict[str, Any]):
    """The flags that were given, by dest. One that was not reads as None."""

    def __init__(self, program: str) -> None:
        self.program = program
        self.words: list[str] = []
        """Everything that is not a flag."""
        self.overrides: dict[str, Any] = {}

    def __missing__(self, dest: str) -> None:
        return None

    def load_config(self, role: Role, **overrides: Any) -> Config:
        from natron.config.load import load_config

        return load_config(role, self["config_dir"], self.overrides | overrides)

    def is_configured(self, role: Role) -> bool:
        """Whether the config folder has files for a role."""
        from natron.config.load import DEFAULT_FOLDER

        named = self["config_dir"] or os.environ.get("NATRON_CONFIG_DIR") or os.environ.get("SALT_CONFIG_DIR")
        folder = os.path.expanduser(named or DEFAULT_FOLDER)
        return any(os.path.exists(f"{folder}/{role}{end}") for end in ("", ".d"))

    def roots(self) -> dict[str, Any]:
        """The settings that `--file-root` and `--pillar-root` give."""
        return {f"{dest}s": {"base": self[dest]} for dest in ("file_root", "pillar_root") if self[dest]}

    def target(self, word: str) -> tuple[str | list[str], str, str]:
        """A target as the flags would have it read, with its type and its delimiter."""
        tgt_type = self["tgt_type"] or "glob"
        return word.replace(",", " ").split() if tgt_type == "list" else word, tgt_type, self["delimiter"] or ":"

    def arguments(self, words: list[str]) -> tuple[list[Any], dict[str, Any]]:
        """A function's positional and keyword arguments."""
        from natron.data.arguments import parse_arguments

        return parse_arguments(words, (self["no_parse"] or "").split(","))

    def misuse(self, message: str) -> UsageError:
        return UsageError(message, hint=f"See {self.program} --help")


def flags_of(command: str, groups: Iterable[str] = ()) -> list[Flag]:
    """The table's rows for a command."""
    wanted = {"all", command, *groups, *(group for group, members in GROUPS.items() if command in members)}
    with open(os.path.join(os.path.dirname(__file__), "flags.tsv"), encoding="utf-8") as file:
        rows = [line.split("\t") for line in file.read().splitlines() if line and line[0] != "#"]
    return [
        Flag(names, dest, kind, text, status)
        for names, commands, status, kind, dest, text in rows
        if not wanted.isdisjoint(commands.split())
    ]


def borrowed(command: str, names: str) -> list[Flag]:
    """Some of another command's flags, each named by one of its spellings."""
    return [flag for flag in flags_of(command) if not {*flag.names.split()}.isdisjoint(names.split())]


def parse(
    command: str,
    argv: Sequence[str],
    synopsis: str = "",
    *,
    about: str = "",
    extra: Iterable[Flag] = (),
    groups: Iterable[str] = (),
) -> CommandLine:
    """Flags may come anywhere before a `--`. `--help` and the version flags print and exit.

    A later row takes a spelling from an earlier one, and `extra` from the table.
    """
    launcher = os.path.basename(sys.argv[0])
    line = CommandLine(launcher if launcher.startswith("salt") else f"natron {command}")
    known = {name: flag for flag in (*flags_of(command, groups), *extra) for name in flag.names.split()}
    given = _split(argv, known, line)
    if any(known[name].dest == "args_stdin" for name, _ in given):
        given = _split([*argv, *sys.stdin.read().splitlines()], known, line)
    for name, text in given:
        flag = known[name]
        if flag.status == "refused":
            raise UsageError(f"{name} is not supported: {flag.help}")
        if flag.status == "supported":
            _store(line, flag, name, text)
    if "--saltfile" in known:
        _add_saltfile(line, command, known)
    if line["help"] or line["version"] or line["versions_report"]:
        from natron.cli import about as texts

        if line["help"]:
            owned = {flag: [name for name in known if known[name] is flag] for flag in known.values()}
            flags = [flag._replace(names=" ".join(names)) for flag, names in owned.items()]
            print(texts.usage(line.program, synopsis, about, flags))
        else:
            print(texts.version(line.program) if line["version"] else texts.versions_report())
        raise SystemExit(0)
    return line


def _split(argv: Sequence[str], known: dict[str, Flag], line: CommandLine) -> list[tuple[str, str]]:
    import getopt

    spelled = [(name, flag.takes_value) for name, flag in known.items()]
    short = "".join(name[1] + ":" * valued for name, valued in spelled if name[1] != "-")
    long = [name[2:] + "=" * valued for name, valued in spelled if name[1] == "-"]
    try:
        given, line.words = getopt.gnu_getopt(list(argv), short, long)
    except getopt.GetoptError as error:
        name = error.msg.split()[1]
        if name in known:
            raise line.misuse(f"{name} {'needs a' if known[name].takes_value else 'takes no'} value") from None
        if longer := [each for each in known if each.startswith(name)]:
            raise line.misuse(f"{name} could be any of {', '.join(longer)}") from None
        hint = did_you_mean(name, known) or "Put -- before an argument that starts with a dash"
        raise UsageError(f"{line.program} has no option {name}", hint=hint) from None
    return given


def _add_saltfile(line: CommandLine, command: str, known: dict[str, Flag]) -> None:
    """A Saltfile holds a mapping of default options for each of Salt's commands."""
    named = line["saltfile"] or os.environ.get("SALT_SALTFILE")
    paths = [named] if named else filter(os.path.isfile, ["Saltfile", os.path.expanduser("~/.salt/Saltfile")])
    for path in paths:
        from natron.cli.saltfile import default_options

        defaults = CommandLine(line.program)
        for flag, name, text in default_options(path, command, known):
            if flag.dest.removeprefix("opts.") not in line:
                _store(defaults, flag, name, text)
        line.update(defaults)
        line.overrides |= defaults.overrides
        return


def _store(line: CommandLine, flag: Flag, name: str, text: str) -> None:
    dest = flag.dest.removeprefix("opts.")
    value: Any
    if flag.kind == "switch":
        value = True
    elif flag.kind.startswith("const:"):
        value = flag.kind.removeprefix("const:")
        value = False if value == "false" else value
        if line.get(dest, value) != value:
            raise line.misuse(f"{name} contradicts an earlier option")
    elif flag.kind == "append":
        value = [*(line[dest] or ()), text]
    elif flag.kind == "yaml":
        from natron.data.arguments import parse_value

        value = parse_value(text)
    else:
        try:
            value = normalise(text, flag.kind)
        except ValueError as error:
            raise line.misuse(f"{name} must be {error}, not '{text}'") from None
    line[dest] = value
    if flag.dest.startswith("opts."):
        line.overrides[dest] = value
