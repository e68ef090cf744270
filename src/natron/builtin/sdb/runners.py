"""The sdb functions, with the master's profiles."""

from __future__ import annotations

from natron.builtin.sdb import functions as sdb
from natron.sdk import runner

runner("sdb.get", read_only=True)(sdb.get)
runner("sdb.set")(sdb.set_)
runner("sdb.delete")(sdb.delete)
runner("sdb.get_or_set_hash")(sdb.get_or_set_hash)
