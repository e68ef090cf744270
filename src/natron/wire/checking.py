"""Checks a request from another process against the fields that its operation declares."""

from __future__ import annotations

from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec
from msgspec import Meta

from natron.errors import ArgumentError
from natron.ports import Message

M = TypeVar("M", bound=Message)

_SCHEMAS: dict[type[Message], type[msgspec.Struct]] = {}
_TEN_YEARS = 10 * 365 * 86400
_MOST_MINE_NAMES = 256

# Declarations name these only in annotations, so that a caller does not need msgspec.
Jid = Annotated[str, Meta(pattern=r"^[0-9]{20}\Z")]
Seconds = Annotated[float, Meta(ge=0, le=_TEN_YEARS)]
Lifetime = Annotated[float, Meta(gt=0, le=_TEN_YEARS)]
Keepalive = Annotated[float, Meta(gt=0, le=86400)]
ShortText = Annotated[str, Meta(max_length=256)]
Password = Annotated[str, Meta(max_length=4096)]
MineName = Annotated[str, Meta(pattern=r"^[^\x00]{1,255}\Z")]
MineNames = Annotated[list[MineName], Meta(max_length=_MOST_MINE_NAMES)]
JobFields = dict[str, Any]
"""In place of `wire.fleet.JobFields`, which would drop a misspelt option that `JobRequest` is to refuse."""


def checked(kind: type[M], params: dict[str, Any]) -> M:
    """A field that `kind` does not have is ignored, since the sender may be a later release."""
    schema = _SCHEMAS.get(kind) or _SCHEMAS.setdefault(kind, _schema(kind))
    try:
        return kind(**msgspec.structs.asdict(msgspec.convert(params, schema)))
    except msgspec.ValidationError as error:
        raise ArgumentError(f"Malformed {kind.op} request: {error}") from None


def _schema(kind: type[Message]) -> type[msgspec.Struct]:
    types = get_type_hints(kind, localns=globals(), include_extras=True)
    fields = [(name, types[name], getattr(kind, name, msgspec.NODEFAULT)) for name in kind.fields]
    return msgspec.defstruct(kind.__name__, fields, kw_only=True)
