"""Checks values that have the right type and are still wrong: misread numbers, and times that do not exist."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from natron.engine.chunk import Chunk
from natron.engine.keywords import INTERNAL
from natron.errors import ArgumentError
from natron.review.numbers import HINT, Misread
from natron.review.review import Review, is_known, saltenv_of
from natron.review.times import CRON_FIELDS, cron_fault, job_fault, special_fault
from natron.schedule.entries import ALIASES, KEYS
from natron.sdk.arguments import Signature

_HOLDS_TEXT = ("names", "pkgs", "contents", "content", "text", "env", "environment")
"""Arguments that take several shapes, so that no signature says that their values are text."""
_OCTAL = re.compile(r"mode|mask|perm")
_HAS_OWN_RULES = ("name", "order", *CRON_FIELDS)


def check_numbers(review: Review, chunk: Chunk, signature: Signature | None) -> None:
    for misread in _misread_arguments(review, chunk):
        argument, *inner = misread.keys
        wanted = _wanted(signature, argument, misread.value)
        is_text = (wanted is str or argument in _HOLDS_TEXT) and not _OCTAL.search(misread.key)
        if wanted in (int, float) or not (is_text or misread.is_surely_text):
            continue
        position = chunk.position(argument, *inner)
        review.add("misread-number", "error", misread.message(), position, saltenv_of(chunk), HINT)


def _misread_arguments(review: Review, chunk: Chunk) -> Iterator[Misread]:
    """Their keys start at the argument."""
    for source, keys, arguments in chunk.origins:
        for misread in review.misread_under(source.rendered, keys) if source.rendered else ():
            index, argument, *_ = (*misread.keys[len(keys) :], "", "")
            if argument == "names" and len(misread.keys) == len(keys) + 3 and chunk.low["name"] == misread.value:
                yield misread._replace(keys=misread.keys[len(keys) + 1 :])
            if not isinstance(index, int) or argument not in chunk.low or argument in _HAS_OWN_RULES:
                continue
            if {argument: chunk.low[argument]} in arguments:  # An `extend` may have replaced it.
                yield misread._replace(keys=misread.keys[len(keys) + 1 :])


def _wanted(signature: Signature | None, argument: str, value: Any) -> type | None:
    """The type that the state's signature makes of a number, or of a list of them; None if it takes anything."""
    if signature is None:
        return None
    try:
        made = signature.convert(argument, 10.0 if isinstance(value, float) else 10)
    except ArgumentError:
        return None
    if isinstance(made, str | list):
        return str
    try:
        signature.convert(argument, "text")
    except ArgumentError:
        return float
    return None


def check_times(review: Review, chunk: Chunk) -> None:
    low = chunk.low
    if chunk.function == "cron.present" and not low.get("commented"):
        keys = ["special"] if low.get("special") else [key for key in CRON_FIELDS if key in low]
        for key in (key for key in keys if isinstance(low[key], str | int | float) and is_known(low[key])):
            if fault := special_fault(str(low[key])) if key == "special" else cron_fault(key, low[key]):
                review.flag("invalid-argument", chunk, f"cron.present: {fault}", key, by_value=True, is_own=True)
    elif chunk.function == "schedule.present":
        job = {key: value for key, value in low.items() if key in (*KEYS, *ALIASES) and key not in INTERNAL}
        if is_known(job) and (fault := job_fault(str(low["name"]), job, review.ctx.grains, review.ctx.pillar)):
            blamed = [key for key in job if f"'{key}'" in fault][:1]
            message = f"schedule.present: {fault}"
            review.flag("invalid-argument", chunk, message, *blamed, by_value=True, is_own=bool(blamed))
