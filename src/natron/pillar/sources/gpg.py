"""Decrypts every PGP message in the pillar so far."""

from __future__ import annotations

from typing import Any

from natron.pillar.scope import PillarScope
from natron.pillar.secrets import decrypt


def gpg(scope: PillarScope, *args: Any, **kwargs: Any) -> None:
    scope.pillar.update(decrypt(scope, scope.pillar, "gpg", "the pillar"))
