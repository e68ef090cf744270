"""Stands in for decryption, so that a review needs no keys and never holds what they protect."""

from __future__ import annotations

import re
from typing import Any

from natron.fileserver.digests import hash_bytes
from natron.render.document import Document

_MESSAGE = re.compile(r"-----BEGIN PGP MESSAGE-----.*?-----END PGP MESSAGE-----|NACL\[[^\]]*\]", re.S)


def with_stand_ins(data: Any, document: Document, argline: str = "") -> Any:
    """A copy in which each encrypted message is one secret word, which differs when the message does."""

    def stand_in(message: re.Match[str]) -> str:
        word = f"ENCRYPTED{hash_bytes(''.join(message[0].split()).encode(errors='replace'))[:23]}"
        document.scope.secrets.add(word)
        return word

    if isinstance(data, dict):
        return type(data)((with_stand_ins(key, document), with_stand_ins(each, document)) for key, each in data.items())
    if isinstance(data, list):
        return type(data)(with_stand_ins(each, document) for each in data)
    if isinstance(data, str) and _MESSAGE.search(data):
        document.lines_are_known &= document.parsed_text is not None  # Text that is yet to be parsed loses lines.
        return _MESSAGE.sub(stand_in, data).rstrip("\n")
    return data
