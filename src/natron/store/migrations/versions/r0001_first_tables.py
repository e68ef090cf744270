"""The tables of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("minion_id", sa.Text, primary_key=True),
        sa.Column("denied", sa.Boolean, primary_key=True),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("public_key", sa.Text, nullable=False),
        sa.Column("certificate", sa.Text),
        sa.Column("renew_at", sa.Double, nullable=False),
    )
    op.create_table(
        "minion_data",
        sa.Column("minion_id", sa.Text, primary_key=True),
        sa.Column("kind", sa.String(16), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
    )
    op.create_table(
        "mine",
        sa.Column("minion_id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("readers", sa.LargeBinary),
    )
    op.create_index("mine_by_name", "mine", ["name"])
    op.create_table(
        "jobs",
        sa.Column("jid", sa.String(20), primary_key=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("is_open", sa.Boolean, nullable=False),
        sa.Column("request", sa.LargeBinary, nullable=False),
        sa.Column("minions", sa.LargeBinary, nullable=False),
    )
    op.create_index("jobs_by_age", "jobs", ["is_open", "created"])
    op.create_table(
        "results",
        sa.Column("jid", sa.String(20), primary_key=True),
        sa.Column("minion_id", sa.Text, primary_key=True),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("retcode", sa.Integer, nullable=False),
        sa.Column("outputter", sa.Text),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Column("parts", sa.Integer, nullable=False),
        sa.Column("tail", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "result_parts",
        sa.Column("jid", sa.String(20), primary_key=True),
        sa.Column("minion_id", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("tag", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    counters = op.create_table(
        "counters",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(counters, [{"name": "events", "value": 0}])
    op.create_table(
        "authorities",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("private_key", sa.Text),
        sa.Column("certificate", sa.Text, nullable=False),
        sa.Column("link", sa.Text, nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "presence",
        sa.Column("minion_id", sa.Text, primary_key=True),
        sa.Column("master", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
    )
    op.create_table(
        "news",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("messages", sa.LargeBinary, nullable=False),
    )
