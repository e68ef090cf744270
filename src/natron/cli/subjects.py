"""What `check` and `explain` share: whom the command line is about, and where the answer goes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.cli import flags
from natron.config import Config, table
from natron.config.files import read_text
from natron.config.load import DEFAULT_FOLDER
from natron.data.yamlio import load_yaml
from natron.errors import UsageError
from natron.insight.subject import Subject, stored_subjects
from natron.logs import setup_logging
from natron.output import check_outputter, display
from natron.output.text import Style

if TYPE_CHECKING:
    from natron.wire.fleet import Fleet

FLAGS = [
    flags.Flag("--local", "local", help="Use this machine's own state and pillar trees, with no master"),
    flags.Flag("--file-root", "file_root", "append", "Take states from this folder; may be repeated"),
    flags.Flag("--pillar-root", "pillar_root", "append", "Take pillar from this folder; may be repeated"),
    flags.Flag("--id", "opts.id", "str", "The minion id to use"),
    flags.Flag("--grains", "grains", "str", "Lay the grains in this YAML or JSON file over the minion's"),
    flags.Flag("--pillar", "pillar", "yaml", "Lay this YAML or JSON dictionary over the pillar"),
    flags.Flag("--saltenv", "opts.saltenv", "str", "The state environment"),
    flags.Flag("--pillarenv", "opts.pillarenv", "str", "The pillar environment"),
    flags.Flag("-T --target", "target", "str", "On a master: use the stored grains of the minions that this names"),
    flags.Flag("-C --compound", "tgt_type", "const:compound", "The target is a compound expression"),
    flags.Flag("-I --pillar-match", "tgt_type", "const:pillar", "The target is pillar:glob"),
    flags.Flag("-S --ipcidr", "tgt_type", "const:ipcidr", "The target is an address or a subnet"),
    flags.Flag("--out-file --output-file", "opts.output_file", "str", "Write the output to this file"),
    flags.Flag("--out-indent", "opts.output_indent", "int", "Spaces to indent JSON or YAML by; -1 gives one line"),
    flags.Flag("--no-color --no-colour", "opts.color", "const:false", "Never use colour"),
    flags.Flag("--force-color", "opts.force_color", help="Use colour even when the output is not a terminal"),
]


class Audience(NamedTuple):
    """The minions in question and, if they are a master's, the line to it."""

    opts: Config
    subjects: list[Subject]
    fleet: Fleet | None = None


def audience(line: flags.CommandLine) -> Audience:
    """A master's minions with `--target`, or where the config folder is a master's alone; otherwise this machine."""
    if line["local"] and line["target"]:
        raise line.misuse("--target needs a master, so it cannot go with --local")
    if not isinstance(line["pillar"] or {}, dict):
        raise line.misuse("--pillar takes a dictionary, such as '{port: 80}'")
    roots = {f"{dest}s": {"base": _folders(line[dest])} for dest in ("file_root", "pillar_root") if line[dest]}
    given = {"given": _grains_file(line["grains"]) if line["grains"] else {}, "pillar": line["pillar"] or {}}
    on_master = line["target"] or _is_masters_folder(line)
    is_local = line["local"] or (roots and not line["target"])
    if not line["id"] and "id" in given["given"]:
        line.overrides["id"] = str(given["given"]["id"])
    opts = line.load_config(
        "master" if on_master else "minion", **roots, **{"file_client": "local"} if is_local else {}
    )
    check_outputter(opts)
    setup_logging(opts, log_file=line["log_file"] or os.devnull, lazy=True)
    if not on_master:
        from natron.node.connect import open_node

        return Audience(opts, [Subject(opts, open_node(opts).master, **given)])
    if not line["target"] and (is_local or line["grains"]):
        return Audience(opts, [Subject(opts.copy(**table.defaults("minion") | opts), **given)])
    from natron.cli.operator import open_fleet

    fleet, target = open_fleet(line, opts), line["target"] or line["id"] or "*"
    found = [each._replace(**given) for each in stored_subjects(opts, fleet, target, line["tgt_type"] or "glob")]
    if not found:
        raise UsageError(
            f"No accepted minion matches '{target}'", hint="Give --grains FILE or --local to do without one"
        )
    return Audience(opts, found, fleet)


def show(opts: Config, out: str | None, data: Callable[[], Any], text: Callable[[Style], str]) -> None:
    """Print the text for people, or the data through the outputter that `--out` names."""
    if out and out != "text":
        check_outputter({"output": out})
        display(data(), opts.copy(output=out))
        return
    wanted = opts.get("color", True) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    color = opts.get("force_color") or (wanted and sys.stdout.isatty() and not opts.get("output_file"))
    write(opts, text(Style(opts, bool(color))))


def write(opts: Config, text: str) -> None:
    display({"": text}, opts.copy(output="newline_values_only"))


def _folders(paths: list[str]) -> list[str]:
    for path in paths:
        if not os.path.isdir(path):
            raise UsageError(f"{path} is not a folder", hint="Name the folder that holds the SLS files")
    return [os.path.abspath(path) for path in paths]


def _is_masters_folder(line: flags.CommandLine) -> bool:
    named = line["config_dir"] or os.environ.get("NATRON_CONFIG_DIR") or os.environ.get("SALT_CONFIG_DIR")
    folder = os.path.expanduser(named or DEFAULT_FOLDER)
    master, minion = (
        any(os.path.exists(f"{folder}/{role}{end}") for end in ("", ".d")) for role in ("master", "minion")
    )
    return master and not minion


def read_data(path: str) -> Any:
    if (text := read_text(path)) is None:
        raise UsageError(f"There is no file {path}")
    if text.lstrip().startswith("{") and path.endswith(".json"):
        from natron.data.serializers import load_json

        return load_json(text, path)
    return load_yaml(text, path)


def _grains_file(path: str) -> dict[str, Any]:
    """Plain grains, or the output of `grains.items`, in which they lie under the minion's name."""
    grains = read_data(path) or {}
    if not isinstance(grains, dict):
        raise UsageError(f"{path} must hold a dictionary of grains", hint="Write lines such as 'os: Debian'")
    [inner, *others] = grains.values() or [None]
    return inner if not others and isinstance(inner, dict) and ("id" in inner or "local" in grains) else grains
