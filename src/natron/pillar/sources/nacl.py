"""Decrypts every `NACL[...]` value in the pillar so far."""

from __future__ import annotations

from typing import Any

from natron.pillar.scope import PillarScope


def nacl(scope: PillarScope, *args: Any, **kwargs: Any) -> None:
    scope.pillar.update(scope.make_renderer(scope).transform(scope.pillar, "nacl", source="the pillar"))
