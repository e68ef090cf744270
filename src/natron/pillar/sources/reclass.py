"""Parameters and applications from a reclass inventory, through the `reclass` library."""

from __future__ import annotations

import collections.abc
import importlib
import os
import sys
from typing import Any

from natron.errors import ConfigError, PillarError
from natron.pillar.scope import PillarScope


def reclass(scope: PillarScope, **options: Any) -> Any:
    return _ask(scope, "ext_pillar", options, scope.pillar)


def applications(scope: PillarScope, options: dict[str, Any] | None) -> dict[str, Any]:
    """The minion's SLS names by environment, for `master_tops`."""
    return _ask(scope, "top", dict(options or {}))


def _ask(scope: PillarScope, question: str, options: dict[str, Any], *more: Any) -> Any:
    if (source := options.pop("reclass_source_path", None)) and os.path.expanduser(source) not in sys.path:
        sys.path.append(os.path.expanduser(source))
    # reclass 1.7, as Debian ships it, uses a name that Python 3.10 removed.
    vars(collections).setdefault("Iterable", collections.abc.Iterable)
    try:
        adapter, errors = map(importlib.import_module, ("reclass.adapters.salt", "reclass.errors"))
    except ImportError as error:
        hint = "Install reclass beside Natron, or name the folder that holds it in reclass_source_path"
        raise ConfigError(f"the reclass library cannot be loaded: {error}", hint=hint) from None
    if roots := scope.opts.file_roots.get("base"):
        options.setdefault("inventory_base_uri", roots[0])
    try:
        return getattr(adapter, question)(scope.opts.id, *more, **options)
    except errors.ReclassException as error:
        raise PillarError(" ".join(str(error.message).split())) from None
