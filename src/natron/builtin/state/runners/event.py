"""Watch the event bus."""

from __future__ import annotations

import itertools
import json
from typing import Literal

from natron.sdk import Context, runner
from natron.wire.fleet import Fleet


@runner("state.event", out="quiet")
def event(
    ctx: Context,
    tagmatch: str = "*",
    count: int = -1,
    quiet: bool = False,
    sock_dir: str | None = None,
    pretty: bool = False,
    node: Literal["master"] = "master",
    after: int | None = None,
) -> None:
    """Print each event whose tag matches a glob, as the tag, a tab and JSON, until `count` have come.

    `after=0` starts with the oldest event that the master still has.

    Example: natron run state.event 'salt/job/*/ret/*' pretty=True
    """
    for each in itertools.islice(Fleet(ctx.fleet).events([tagmatch], after=after), None if count < 0 else count):
        if not quiet:
            data = json.loads(json.dumps(each.data, default=_as_text, skipkeys=True))  # Makes every key sortable.
            print(f"{each.tag}\t{json.dumps(data, sort_keys=pretty, indent=4 if pretty else None)}", flush=True)


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
