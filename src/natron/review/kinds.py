"""Tells the SLS files that are for the master from those that are for minions, by their text and their folder."""

from __future__ import annotations

import re
from typing import Literal

from natron.config import Config
from natron.ports import FileClient

Kind = Literal["states", "orchestration", "reactor"]

ORCHESTRATION_FOLDERS = frozenset({"orch", "orchestrate", "orchestration"})
REACTOR_FOLDERS = frozenset({"reactor", "reactors", "_reactor", "_reactors"})
_UNDER_AN_ID = r"^[^\s#].*:[ \t]*(?:\{{\s*|(?:#.*)?\n(?:[ \t]*(?:[#{{].*)?\n)*[ \t]+){}[ \t]*(?::|$)"
_REACTION = re.compile(_UNDER_AN_ID.format(r"(?:local|cmd|runner|wheel|caller)\.\w+\.\w+"), re.M)
_MEANT_AS_ONE = re.compile(_UNDER_AN_ID.format(r"(?:\w+\.\w+|local|runner|wheel|caller)\.\w+"), re.M)
_STEP = re.compile(_UNDER_AN_ID.format(r"salt\.\w+"), re.M)
_TEMPLATED_KEY = re.compile(r"""^["']?\{\{.*\}\}["']?[ \t]*:""", re.M)
_READS_DATA = re.compile(r"\{[{%][^}]*\b(?:pillar|grains|opts|config|import\w*|include)\b|^include:", re.M)


def reads_data(text: str) -> bool:
    """Whether a file may come out differently with another pillar, other grains or another config."""
    return _READS_DATA.search(text) is not None


def text_of(files: FileClient, path: str | None, saltenv: str) -> str:
    if not (local := path and files.local_path(path, saltenv)):
        return ""
    with open(local, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def separate_environments(opts: Config, files: FileClient) -> list[str]:
    """All of them, starting with `base`, if none is chosen and their top files are keyed `{{ saltenv }}:`."""
    envs = [] if opts.saltenv or opts.state_top_saltenv else sorted(files.envs(), key=lambda env: env != "base")
    tops = (text_of(files, (opts.state_top or "top.sls").removeprefix("salt://"), env) for env in envs)
    return envs if len(envs) > 1 and any("saltenv" in text and _TEMPLATED_KEY.search(text) for text in tops) else []


def kind_of(path: str, text: str) -> Kind:
    folders = {*path.split("/")[:-1]}
    if (_MEANT_AS_ONE if folders & REACTOR_FOLDERS else _REACTION).search(text):
        return "reactor"
    return "orchestration" if folders & ORCHESTRATION_FOLDERS or _STEP.search(text) else "states"
