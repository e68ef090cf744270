"""PostgreSQL, with JSON in `jsonb` columns."""

from natron.builtin.returners.tables import offer_postgres

offer_postgres("pgjsonb", "jsonb")
