"""What `check` and `explain` share: whom the command line is about, and where the answer goes."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from natron.cli import flags
from natron.cli.operator import is_masters_machine, open_fleet
from natron.config import Config
from natron.config.files import read_text
from natron.data.yamlio import load_yaml
from natron.errors import LinkError, UsageError
from natron.logs import setup_logging
from natron.output import check_outputter, display, say
from natron.output.text import Style
from natron.review.subject import Subject, masters_subject, stored_subjects
from natron.wire.fleet import Fleet
from natron.wire.masters import is_masterless

FLAGS = [
    *flags.borrowed("call", "--local --file-root --pillar-root --id"),
    flags.Flag("--grains", "grains", "str", "Lay the grains in this YAML or JSON file over the minion's"),
    flags.Flag("--pillar", "pillar", "yaml", "Lay this YAML or JSON dictionary over the pillar"),
    flags.Flag("--saltenv", "opts.saltenv", "str", "The state environment"),
    flags.Flag("--pillarenv", "opts.pillarenv", "str", "The pillar environment"),
    flags.Flag("-T --target", "target", "str", "On a master: use the stored grains of the minions that this names"),
    flags.Flag("-I --pillar-match", "tgt_type", "const:pillar", "The target is pillar:glob"),
    *flags.borrowed("exec", "--compound --ipcidr --out-file --out-indent --no-color --force-color"),
]


class Audience(NamedTuple):
    """The minions in question and, if they are a master's, the line to it."""

    opts: Config
    subjects: list[Subject]
    fleet: Fleet | None = None
    machine: Config | None = None
    """Without a fleet, the settings of the minion whose journal and grains are meant."""


def audience(line: flags.CommandLine) -> Audience:
    """A master's minions with `--target`, or where a master runs from the config folder; otherwise this machine."""
    if line["local"] and line["target"]:
        raise line.misuse("--target needs a master, so it cannot go with --local")
    if not isinstance(line["pillar"] or {}, dict):
        raise line.misuse("--pillar takes a dictionary, such as '{port: 80}'")
    for path in (*(line["file_root"] or ()), *(line["pillar_root"] or ())):
        if not os.path.isdir(path):
            raise UsageError(f"{path} is not a folder", hint="Name the folder that holds the SLS files")
    roots = line.roots()
    if line["file_root"]:
        roots["fileserver_backend"] = ["roots"]
    grains = _grains_file(line["grains"]) if line["grains"] else {}
    given: dict[str, Any] = {"given": grains, "pillar": line["pillar"] or {}}
    if not line["id"] and "id" in grains:
        line.overrides["id"] = str(grains["id"])
    is_local = line["local"] or (roots and not line["target"])
    has_master, has_minion = line["target"] or is_masters_machine(line), line.is_configured("minion")
    minion = master = None
    if not line["target"] and (has_minion or not has_master):
        is_masterless_now = is_local or not has_minion
        minion = line.load_config("minion", **roots, **{"file_client": "local"} if is_masterless_now else {})
    if minion is None or (has_master and not is_local):
        master = line.load_config("master", **roots)
    opts = master or minion
    assert opts
    check_outputter(opts)
    setup_logging(opts, log_file=line["log_file"] or os.devnull, lazy=True)
    if master and (line["target"] or not (is_local or line["grains"])):
        found, fleet = _stored(line, master)
        if found:
            return Audience(master, [each._replace(**given) for each in found], fleet)
    if master and not (minion and is_masterless(minion)):
        own = {"id": minion.id, "grains": minion.grains} if minion else {}
        subject = masters_subject(master, **own)._replace(**given)
        return Audience(master, [subject], machine=minion or subject.opts)
    from natron.node.connect import open_node

    assert minion
    return Audience(minion, [Subject(minion, open_node(minion).master, **given)], machine=minion)


def _stored(line: flags.CommandLine, opts: Config) -> tuple[list[Subject], Fleet]:
    """Unless a target was named, there may be no minion, and the master may be down."""
    fleet, target = open_fleet(line, opts), line["target"] or line["id"] or "*"
    try:
        found = list(stored_subjects(opts, fleet, target, (line["target"] and line["tgt_type"]) or "glob"))
    except LinkError:
        if line["target"]:
            raise
        return [], fleet
    if line["target"] and not found:
        hint = "Give --grains FILE or --local to do without one"
        raise UsageError(f"No accepted minion matches '{target}'", hint=hint)
    return found, fleet


def show(opts: Config, out: str | None, data: Callable[[], Any], text: Callable[[Style], str]) -> None:
    """Print the text for people, or the data through the outputter that `--out` names."""
    if out and out != "text":
        display(data(), opts.copy(output=out))
    else:
        say(opts, text)


def _read_data(path: str) -> Any:
    if (text := read_text(path)) is None:
        raise UsageError(f"There is no file {path}")
    if text.lstrip().startswith("{") and path.endswith(".json"):
        from natron.data.serializers import load_json

        return load_json(text, path)
    return load_yaml(text, path)


def _grains_file(path: str) -> dict[str, Any]:
    """Plain grains, or the output of `grains.items`, in which they lie under the minion's name."""
    grains = _read_data(path) or {}
    if not isinstance(grains, dict):
        raise UsageError(f"{path} must hold a dictionary of grains", hint="Write lines such as 'os: Debian'")
    [inner, *others] = grains.values() or [None]
    return inner if not others and isinstance(inner, dict) and ("id" in inner or "local" in grains) else grains
