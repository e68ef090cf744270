"""The files and lines that set a pillar key, and those that overrode them."""

from __future__ import annotations

import fnmatch
from collections.abc import Mapping, Sequence
from typing import Any

from natron.config import Config
from natron.data.lookup import ABSENT, traverse
from natron.data.secrets import MASK, Secrets
from natron.data.yamlio import plain_scalar
from natron.devices.settings import without_passwords
from natron.fileserver.roots import pillar_tree
from natron.node.pillar import trace_pillar
from natron.ports import CompiledPillar
from natron.review.findings import shown_path
from natron.review.subject import Subject, closest_key
from natron.wire.from_minion import ExplainPillar


def explain_pillar(subject: Subject, key: str) -> dict[str, Any]:
    grains = subject.real_grains()
    if subject.master and not subject.is_local:
        return subject.master.ask(ExplainPillar(key=key, grains=dict(grains), **subject.pillar_choices))
    return pillar_answer(subject.opts, subject.id, grains, key, subject.pillar_choices)


def pillar_answer(
    opts: Config,
    minion_id: str,
    grains: Mapping[str, Any],
    key: str,
    options: dict[str, Any],
    *,
    shows_overridden: bool = True,
) -> dict[str, Any]:
    """A minion that asks is not shown what each source said, since an overridden value was never meant for it."""
    trace = trace_pillar(opts, minion_id, grains, **options)
    data, masking = trace.pillar.data, Masking(opts, trace.pillar)
    keys, value = typed_keys(data, key), traverse(data, key, ABSENT)
    whole, origins = traverse(data, keys, ABSENT), trace.origins(*keys)
    sources: list[dict[str, Any]] = []
    for origin in origins:
        if origin is origins[-1]:
            effect = "replaces a parent" if whole is ABSENT else "wins"
        else:
            effect = "merged" if _survives(origin.value, whole) else "overridden"
        if effect == "wins" and any(each["effect"] == "merged" for each in sources):
            effect = "merged"
        source = {"file": _shown_file(opts, origin.position.file), "line": origin.position.line, "effect": effect}
        sources.append(source | ({"value": masking.apply(origin.value, keys)} if shows_overridden else {}))
    shown = (
        None
        if value is ABSENT
        else traverse({"": masking.apply(whole, keys)}, ["", *key.split(":")[len(keys) :]], MASK)
    )
    return {
        "is_set": value is not ABSENT,
        "value": shown,
        "sources": sources,
        "hint": masking.secrets.redact(closest_key(data, key)) if value is ABSENT else None,
        "errors": trace.pillar.errors,
    }


def typed_keys(data: Any, key: str) -> list[Any]:
    """The steps of a key as the pillar has them (80, not '80'), as far as the first list: sources set lists whole."""
    keys = []
    for step in key.split(":"):
        if isinstance(data, list):
            break
        is_typed = isinstance(data, dict) and step and step not in data and plain_scalar(step) in data
        keys.append(plain_scalar(step) if is_typed else step)
        data = data.get(keys[-1]) if isinstance(data, dict) else None
    return keys


def _survives(given: Any, final: Any, *, is_inner: bool = False) -> bool:
    if isinstance(given, dict) and isinstance(final, dict):
        return any(key in final and _survives(item, final[key], is_inner=True) for key, item in given.items())
    if isinstance(given, list) and isinstance(final, list) and len(final) > len(given):
        return final[: len(given)] == given
    return is_inner and given == final


def _shown_file(opts: Config, source: str) -> str:
    """A position does not name its environment, so a file that several have keeps its name in the tree."""
    if source.startswith("/"):
        return shown_path(source)
    tree = pillar_tree(opts)
    paths = {path for saltenv in tree.envs() if (path := tree.local_path(source, saltenv))}
    return shown_path(paths.pop()) if len(paths) == 1 else source


class Masking:
    """Hides secrets by value and also by place, since what a secret overrode is likely to be one too."""

    def __init__(self, opts: Config, pillar: CompiledPillar) -> None:
        self.secrets = Secrets(pillar.secrets)
        self._final = without_passwords(pillar.data)
        patterns = opts.secret_pillar_keys or []
        self._patterns = [patterns] if isinstance(patterns, str) else patterns

    def apply(self, value: Any, keys: Sequence[Any]) -> Any:
        paths = [":".join(map(str, keys[: depth + 1])) for depth in range(len(keys))]
        is_marked = any(fnmatch.fnmatchcase(path, pattern) for path in paths for pattern in self._patterns)
        if isinstance(value, dict):
            return {self.secrets.redact(key): self.apply(item, [*keys, key]) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.apply(item, [*keys, index]) for index, item in enumerate(value)]
        named = {str(keys[-1]): value} if keys else {}
        if is_marked or self.secrets.redact(named) != named:  # A weak password is known only by its key.
            return MASK
        if self._is_secret(value) or self._is_secret(traverse(self._final, keys)):
            return MASK
        return value if value is None or isinstance(value, str | int | float) else str(value)

    def _is_secret(self, value: Any) -> bool:
        return not isinstance(value, dict | list) and (value == MASK or self.secrets.redact(str(value)) != str(value))
