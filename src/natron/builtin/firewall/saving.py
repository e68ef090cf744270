"""The last step of a firewall state: keeping the running rules for the next boot."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from natron.sdk import Action, ArgumentError, Change, Context, Footprint, Report, Thing
from natron.sdk.arguments import as_abs_path, as_bool


def saving_to(save: Any, usual_file: Callable[[], str]) -> str | None:
    """The file that a state's `save` asks for: the usual one, a named one, or none."""
    try:
        return usual_file() if as_bool(save or False) else None
    except ValueError:
        try:
            return as_abs_path(save)
        except ValueError:
            raise ArgumentError(f"'save' must be True, False or an absolute path, not {save!r}") from None


def saving(path: str, write: Callable[[Context], object]) -> Change:
    folder = os.path.dirname(path)
    return Action(
        write,
        would=Report(f"The rules would be saved in {path}", {"saved": path}),
        done=Report(f"Saved the rules in {path}", {"saved": path}),
        footprint=Footprint(writes=[*[Thing("dir", folder)] * (not os.path.isdir(folder)), Thing("file", path)]),
    )
