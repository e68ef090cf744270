"""PostgreSQL, with JSON in `jsonb` columns."""

from natron.returners._postgres import offer_postgres

offer_postgres("pgjsonb", "jsonb")
