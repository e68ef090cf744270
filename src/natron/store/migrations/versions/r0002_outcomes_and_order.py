"""An outcome beside each return, and order and retention that do not go by the wall clock."""

import contextlib

import sqlalchemy as sa
from alembic import op

from natron.errors import LinkError
from natron.wire.frames import pack, unpack
from natron.wire.summary import Asked, summarise

revision = "0002"
down_revision = "0001"

_LARGEST_READ = 16
"""Parts of 2 MiB. A larger return gets an outcome with no counts."""


def upgrade() -> None:
    _add_outcomes()
    _add_arrivals()


def _add_arrivals() -> None:
    """What is already stored counts as new."""
    op.create_table(
        "arrivals",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
        sa.Column("jid", sa.String(20), nullable=False),
    )
    op.create_index("arrivals_by_job", "arrivals", ["jid"], unique=True)
    op.create_table(
        "ticks",
        sa.Column("running", sa.Double, primary_key=True),
        sa.Column("wall", sa.Double, nullable=False),
        sa.Column("last_job", sa.BigInteger, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
    )
    op.execute("INSERT INTO arrivals (number, jid) SELECT row_number() OVER (ORDER BY jid), jid FROM jobs")
    op.execute("INSERT INTO counters (name, value) SELECT 'jobs', count(*) FROM jobs")


def _add_outcomes() -> None:
    op.add_column("results", sa.Column("outcome", sa.String(16)))
    op.add_column("results", sa.Column("kind", sa.String(16)))
    op.add_column("results", sa.Column("undoes", sa.String(20)))
    op.add_column("results", sa.Column("summary", sa.LargeBinary))
    connection = op.get_bind()
    for jid in connection.scalars(sa.text("SELECT jid FROM jobs")).all():
        _summarise_job(connection, jid)
    for name, columns, where in (
        ("runs_by_minion", ["minion_id", "jid"], sa.text("kind IS NOT NULL")),
        ("undos_by_job", ["undoes"], sa.text("undoes IS NOT NULL")),
    ):
        op.create_index(name, "results", columns, sqlite_where=where, postgresql_where=where)


def _summarise_job(connection: sa.Connection, jid: str) -> None:
    asked = Asked()
    with contextlib.suppress(LinkError):  # One damaged row must not keep the master from starting.
        asked = Asked.of(jid, unpack(connection.scalar(sa.text("SELECT request FROM jobs WHERE jid = :j"), {"j": jid})))
    ended = sa.text("SELECT minion_id, state, retcode, parts FROM results WHERE jid = :j AND state != 'running'")
    rows = []
    for minion_id, state, retcode, parts in connection.execute(ended, {"j": jid}).all():
        key = {"j": jid, "m": minion_id}
        value = _value(connection, key) if asked.kind and parts <= _LARGEST_READ else None
        summary = summarise(asked, state, retcode, value)
        rows.append(key | {"o": summary.outcome, "k": summary.kind, "u": summary.undoes, "s": pack(summary)})
    if rows:
        columns = "outcome = :o, kind = :k, undoes = :u, summary = :s"
        connection.execute(sa.text(f"UPDATE results SET {columns} WHERE jid = :j AND minion_id = :m"), rows)


def _value(connection: sa.Connection, key: dict[str, str]) -> object:
    where = "WHERE jid = :j AND minion_id = :m"
    parts = connection.scalars(sa.text(f"SELECT data FROM result_parts {where} ORDER BY number"), key).all()
    try:
        return unpack(b"".join([*parts, connection.scalar(sa.text(f"SELECT tail FROM results {where}"), key)]))
    except LinkError:
        return None
