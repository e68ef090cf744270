"""How much of a minion's grains and mine a master keeps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.wire.frames import pack

MAX_GRAINS = MAX_MINE_ENTRY = 1 << 20


def fitting(grains: Mapping[Any, Any]) -> tuple[dict[Any, Any], str | None]:
    """The grains without as many of the largest as it takes to fit, and what to log if any is left out.

    Refusing them all would lock the minion out, and with it the job that could mend the grain.
    """
    kept, left_out = dict(grains), []
    if (excess := len(pack(kept)) - MAX_GRAINS) <= 0:
        return kept, None
    sizes = {key: len(pack(key)) + len(pack(value)) for key, value in kept.items()}
    for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
        del kept[key]
        left_out.append(str(key)[:100])
        if (excess := excess - sizes[key]) <= 0:
            break
    names = ", ".join(left_out[:10]) + (f" and {len(left_out) - 10} more" if left_out[10:] else "")
    return kept, f"The grains are over the limit of {MAX_GRAINS >> 20} MiB, so targets do not see these: {names}"
