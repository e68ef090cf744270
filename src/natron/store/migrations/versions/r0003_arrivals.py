"""Order and retention that do not go by the wall clock. What is already stored counts as new."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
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
