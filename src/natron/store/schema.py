"""The tables. A change here needs a migration in `migrations/versions`, and `REVISION` must name it."""

from __future__ import annotations

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, String, Table, Text

REVISION = "0002"

metadata = MetaData()

# Every LargeBinary column holds msgpack, and every time is in seconds since the epoch.

keys = Table(
    "keys",
    metadata,
    Column("minion_id", Text, primary_key=True),
    # An id has at most one key of its own, and one denied key that also claimed it.
    Column("denied", Boolean, primary_key=True),
    Column("status", String(16), nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("public_key", Text, nullable=False),
    Column("certificate", Text),
    Column("renew_at", Double, nullable=False),
)

minion_data = Table(
    "minion_data",
    metadata,
    Column("minion_id", Text, primary_key=True),
    Column("kind", String(16), primary_key=True),
    Column("data", LargeBinary, nullable=False),
    Column("updated", Double, nullable=False),
)

mine = Table(
    "mine",
    metadata,
    Column("minion_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
    Column("readers", LargeBinary),
    Index("mine_by_name", "name"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("jid", String(20), primary_key=True),
    Column("created", Double, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("request", LargeBinary, nullable=False),
    Column("minions", LargeBinary, nullable=False),
    Index("jobs_by_age", "is_open", "created"),
)

# The order in which jobs were stored. Their ids cannot tell, since each comes from a clock that may be wrong.
arrivals = Table(
    "arrivals",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("jid", String(20), nullable=False),
    Index("arrivals_by_job", "jid", unique=True),
)

# How far the store had got, by the seconds that masters have been running on it. Retention goes by these.
ticks = Table(
    "ticks",
    metadata,
    Column("running", Double, primary_key=True),
    Column("wall", Double, nullable=False),
    Column("last_job", BigInteger, nullable=False),
    Column("last_event", BigInteger, nullable=False),
)

# A target with no row here has yet to acknowledge the job or, in a run in batches, to be sent it.
results = Table(
    "results",
    metadata,
    Column("jid", String(20), primary_key=True),
    Column("minion_id", Text, primary_key=True),
    Column("state", String(16), nullable=False),
    Column("retcode", Integer, nullable=False),
    Column("outputter", Text),
    Column("updated", Double, nullable=False),
    Column("parts", Integer, nullable=False),
    Column("tail", LargeBinary, nullable=False),
    # A `natron.wire.summary.Summary`, and those of its fields that queries need. All are null until the target ends.
    Column("outcome", String(16)),
    Column("kind", String(16)),
    Column("undoes", String(20)),
    Column("summary", LargeBinary),
)

# Most returns are of plain functions, and these indexes cost those nothing.
_IS_RUN, _IS_UNDO = results.c.kind.is_not(None), results.c.undoes.is_not(None)
Index("runs_by_minion", results.c.minion_id, results.c.jid, sqlite_where=_IS_RUN, postgresql_where=_IS_RUN)
Index("undos_by_job", results.c.undoes, sqlite_where=_IS_UNDO, postgresql_where=_IS_UNDO)

result_parts = Table(
    "result_parts",
    metadata,
    Column("jid", String(20), primary_key=True),
    Column("minion_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    Column("tag", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

# Only the newest authority has a private key. `link` is its certificate as signed by the one before it.
authorities = Table(
    "authorities",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("private_key", Text),
    Column("certificate", Text, nullable=False),
    Column("link", Text, nullable=False),
)

# A token itself is never stored, only its SHA-256.
tokens = Table(
    "tokens",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("expires", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# The last two tables are used only by masters that share a store, and hold nothing that must last.

presence = Table(
    "presence",
    metadata,
    Column("minion_id", Text, primary_key=True),
    Column("master", Text, nullable=False),
    Column("address", Text, nullable=False),
)

news = Table(
    "news",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("created", Double, nullable=False),
    Column("messages", LargeBinary, nullable=False),
)
