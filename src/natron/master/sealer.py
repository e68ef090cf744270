"""The key with which a master seals the secrets that wait in its store."""

from __future__ import annotations

import os

from sqlalchemy import Connection

from natron.data.sealing import KEY_SIZE
from natron.store import tokens

_KIND = "sealing key"


def shared_key(connection: Connection) -> bytes:
    """Masters that share a store have nothing else in common, so their key is in it, as their authority's is."""
    return tokens.save_if_new(connection, tokens.TokenRow(_KIND, _KIND, tokens.NEVER, os.urandom(KEY_SIZE))).data
