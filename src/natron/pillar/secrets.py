"""The settings that decrypt parts of a pillar, or mark them as secret."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator
from typing import Any

from natron.data.secrets import leaves
from natron.errors import NatronError, PillarError
from natron.ports import RenderScope


def decrypt(scope: RenderScope, data: Any, renderer: str, subject: str) -> Any:
    """Pass data through one of `decrypt_pillar_renderers`."""
    if renderer not in (scope.opts.decrypt_pillar_renderers or ["gpg"]):
        raise PillarError(f"'{renderer}' may not decrypt {subject}", hint="Add it to decrypt_pillar_renderers")
    return scope.make_renderer(scope).transform(data, renderer, source=subject)


def decrypt_keys(scope: RenderScope, data: dict[str, Any], errors: list[NatronError]) -> None:
    """Decrypt, in place, the keys that `decrypt_pillar` lists."""
    opts = scope.opts
    listed = opts.decrypt_pillar or []
    for entry in listed if isinstance(listed, list) else [listed]:
        for path, renderer in entry.items() if isinstance(entry, dict) else [(entry, None)]:
            *parents, key = str(path).split(opts.decrypt_pillar_delimiter or ":")
            holder: Any = data
            for parent in parents:
                holder = holder.get(parent) if isinstance(holder, dict) else None
            if isinstance(holder, dict) and key in holder:
                try:
                    renderer = renderer or opts.decrypt_pillar_default or "gpg"
                    holder[key] = decrypt(scope, holder[key], renderer, f"pillar key '{path}'")
                except NatronError as error:
                    errors.append(
                        PillarError(f"Failed to decrypt pillar key '{path}': {error.message}", hint=error.hint)
                    )


def mark_secret_keys(scope: RenderScope, data: dict[str, Any]) -> None:
    """Remember every value at or below a colon path that matches `secret_pillar_keys`."""
    if patterns := scope.opts.secret_pillar_keys:
        scope.secrets.guard(*_marked(data, "", [patterns] if isinstance(patterns, str) else patterns))


def _marked(data: Any, lead: str, patterns: list[str]) -> Iterator[str]:
    items = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in items:
        if any(fnmatch.fnmatchcase(f"{lead}{key}", pattern) for pattern in patterns):
            yield from leaves(value)
        else:
            yield from _marked(value, f"{lead}{key}:", patterns)
