"""Serves unmodified Salt minions, by turning their messages into the master's own operations.

Nothing here is imported unless `salt_minions` is on. `docs/explanation/salt-minions.md` describes the protocol.
"""

from importlib.util import find_spec

from natron.errors import MissingExtraError

for _library in ("msgpack", "gmpy2"):
    if not find_spec(_library):
        raise MissingExtraError(_library, "salt-minions")
