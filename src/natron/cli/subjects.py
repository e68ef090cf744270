"""What `check` and `explain` share: whom the command line is about, and where the answer goes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from natron.cli import flags
from natron.cli.operator import is_masters_machine, open_fleet
from natron.config import Config
from natron.config.files import read_text
from natron.data.yamlio import load_yaml
from natron.errors import LinkError, Position, UsageError
from natron.fileserver.backends import open_backends
from natron.logs import setup_logging
from natron.output import check_outputter, display, say
from natron.output.text import Style
from natron.review.subject import Subject, listed_subjects, masters_subject, stored_subjects
from natron.target.matchers import compile_target
from natron.wire.fleet import Fleet
from natron.wire.masters import is_masterless

FLAGS = [
    *flags.borrowed("call", "--local --file-root --pillar-root --id"),
    flags.Flag(
        "--grains", "grains", "str", "A YAML or JSON file: grains to lay over the minion's, or a fleet's grains.items"
    ),
    flags.Flag("--pillar", "pillar", "yaml", "Lay this YAML or JSON dictionary over the pillar"),
    flags.Flag("--saltenv", "opts.saltenv", "str", "The state environment"),
    flags.Flag("--pillarenv", "opts.pillarenv", "str", "The pillar environment"),
    flags.Flag("-T --target", "target", "str", "Only the minions that this names, of the master or of --grains"),
    flags.Flag("-I --pillar-match", "tgt_type", "const:pillar", "The target is pillar:glob"),
    *flags.borrowed("exec", "--compound --ipcidr --out-file --out-indent --no-color --force-color"),
]


class Audience(NamedTuple):
    """The minions in question and, if they are a master's, the line to it."""

    opts: Config
    subjects: list[Subject]
    fleet: Fleet | None = None
    machine: Config | None = None
    """Without a fleet, the settings of the minion whose journal and grains are meant. A file of grains has none."""


def audience(line: flags.CommandLine, *, roots_must_exist: bool = True) -> Audience:
    """The fleet of `--grains`; a master's minions with `--target`, or where a master runs; otherwise this machine."""
    grains = _grains_file(line["grains"]) if line["grains"] else {}
    is_fleet = _is_fleet(grains, line)
    if line["local"] and line["target"] and not is_fleet:
        raise line.misuse("--target needs a master, so it cannot go with --local")
    if not isinstance(line["pillar"] or {}, dict):
        raise line.misuse("--pillar takes a dictionary, such as '{port: 80}'")
    for path in (*(line["file_root"] or ()), *(line["pillar_root"] or ())):
        if roots_must_exist and not os.path.isdir(path):
            raise UsageError(f"{path} is not a folder", hint="Name the folder that holds the SLS files")
    roots = line.roots()
    if line["file_root"]:
        roots["fileserver_backend"] = ["roots"]
    if is_fleet:
        return _listed(line, roots, grains)
    grains = _of_one_minion(grains)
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


def _listed(line: flags.CommandLine, roots: dict[str, Any], fleet: dict[str, Any]) -> Audience:
    """The minions in a file of grains, with the trees of the config folder or the command line. No master is asked."""
    if line.is_configured("master") and not line["local"] and is_masters_machine(line):
        opts = line.load_config("master", **roots)
        model = masters_subject(opts)
    else:
        opts = line.load_config("minion", **roots, file_client="local")
        model = Subject(opts, files=open_backends(opts))
    check_outputter(opts)
    setup_logging(opts, log_file=line["log_file"] or os.devnull, lazy=True)
    found = listed_subjects(model._replace(pillar=line["pillar"] or {}), fleet, os.path.getmtime(line["grains"]))
    if target := line["target"] or line["id"]:
        tgt, tgt_type, delimiter = line.target(target)
        matches = compile_target(tgt, tgt_type, nodegroups=opts.nodegroups, delimiter=delimiter)
        if matches.needs_pillar:
            raise UsageError(f"{line['grains']} holds no pillars to match", hint="Name the minions by id or by grain")
        if not (found := [each for each in found if matches(each.id, each.stored or {}, {})]):
            raise UsageError(f"No minion in {line['grains']} matches '{target}'")
    return Audience(opts, found)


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


def sls_names(line: flags.CommandLine, opts: Config) -> list[str]:
    return [_sls_name(name, opts) for word in line.words for name in word.split(",") if name]


def _sls_name(word: str, opts: Config) -> str:
    """An SLS name, which may also be given as the path of its file."""
    if word.endswith(".sls") and os.path.isfile(word):
        for root in (root for roots in opts.file_roots.values() for root in roots):
            if not (relative := os.path.relpath(word, root)).startswith("../"):
                return relative.removesuffix(".sls").removesuffix("/init").replace("/", ".")
    return word


def _grains_file(path: str) -> dict[str, Any]:
    if (text := read_text(path)) is None:
        raise UsageError(f"There is no file {path}")
    is_json = text.lstrip().startswith("{") and (path.endswith(".json") or re.match(r'\s*\{\s*"', text))
    grains = _json_objects(text, path) if is_json else load_yaml(text, path) or {}
    if not isinstance(grains, dict):
        raise UsageError(f"{path} must hold a dictionary of grains", hint="Write lines such as 'os: Debian'")
    return grains


def _json_objects(text: str, path: str) -> Any:
    """Without `--static`, a job prints one object for each minion."""
    merged: dict[str, Any] = {}
    end, blank = 0, re.compile(r"\s*")
    try:
        while (start := blank.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            found, end = json.JSONDecoder().raw_decode(text, start)
            if not isinstance(found, dict):
                return found
            merged |= found
    except json.JSONDecodeError as error:
        if not path.endswith(".json") and not merged:
            return load_yaml(text, path)
        raise UsageError(f"This is not JSON: {error.msg}", position=Position(path, error.lineno)) from None
    return merged


def _is_fleet(grains: dict[str, Any], line: flags.CommandLine) -> bool:
    """The output for a single minion is laid over the one in question, unless there is none for `--target` to name."""
    if len(grains) == 1 and not (line["target"] and (line["local"] or not is_masters_machine(line))):
        return False
    answers = {str(name): each for name, each in grains.items() if isinstance(each, dict)}
    has_own_id = any(str(each.get("id")) == name for name, each in answers.items())
    are_systems = len(answers) == len(grains) and all(each.keys() & {"os", "os_family"} for each in answers.values())
    return bool(answers) and (are_systems or (has_own_id and "id" not in grains))


def _of_one_minion(grains: dict[str, Any]) -> dict[str, Any]:
    """Plain grains, or the output of `grains.items`, in which they lie under the minion's name."""
    [inner, *others] = grains.values() or [None]
    return inner if not others and isinstance(inner, dict) and ("id" in inner or "local" in grains) else grains
