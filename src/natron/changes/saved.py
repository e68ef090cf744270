"""The file of a saved plan: what was reviewed, and which minions hold it. What they will run, they keep themselves."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from natron.changes.reach import Call, Target
from natron.config.files import read_text
from natron.data.arguments import parse_arguments
from natron.errors import Position, UsageError
from natron.host.access import Access
from natron.host.files import Files

FORMAT, VERSION = "natron-plan", 1


class SavedPlan(NamedTuple):
    id: str
    target: Target
    minions: list[str]

    @property
    def call(self) -> Call:
        return Call("state.apply_plan", [self.id])


def plan_call(words: list[str], *, save: bool, ref: str | None = None) -> Call:
    """The job that plans what the words `SLS... OPTION=VALUE...` name."""
    options = parse_arguments([word for word in words if "=" in word])[1]
    names = [name for word in words if "=" not in word for name in word.split(",") if name]
    return Call("state.plan", [names] if names else [], options | {"save": save} | ({"ref": ref} if ref else {}))


def check_writable(path: str) -> None:
    """Refuse a bad path before a fleet is asked to plan, not after."""
    is_no_file = os.path.exists(path) and not os.path.isfile(path)
    if is_no_file or not os.access(os.path.dirname(os.path.abspath(path)), os.W_OK):
        raise UsageError(f"Cannot save the plan to {path}", hint="Name a file in a folder that you may write")


def save_plan(path: str, plan: SavedPlan, shown: dict[str, Any]) -> None:
    """The file is private, since it holds diffs."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "id": plan.id,
        "target": plan.target._asdict(),
        "minions": plan.minions,
    }
    text = json.dumps(head | {"plan": shown}, indent=2, default=str, skipkeys=True)
    Files().write_atomically(os.path.abspath(path), f"{text}\n".encode(), Access(mode=0o600))


def load_plan(path: str) -> SavedPlan:
    hint = "Make one with natron plan --save FILE"
    if (text := read_text(path)) is None:
        raise UsageError(f"There is no file {path}", hint=hint)
    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            raise KeyError
        if not isinstance(stored["version"], int):
            raise TypeError
        if stored["version"] > VERSION:
            raise UsageError(f"{path} was saved by a newer Natron", hint="Upgrade Natron, or plan again")
        if not (isinstance(stored["minions"], list) and stored["minions"] and str(stored["id"]).isdecimal()):
            raise TypeError
        return SavedPlan(str(stored["id"]), Target(**stored["target"]), [str(each) for each in stored["minions"]])
    except json.JSONDecodeError as error:
        raise UsageError(
            f"This is not a saved plan, or is damaged: {error.msg}", position=Position(path, error.lineno), hint=hint
        ) from None
    except (LookupError, TypeError, ValueError, RecursionError):
        raise UsageError(f"{path} is damaged, or is not a saved plan", hint=hint) from None
