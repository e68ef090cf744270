"""PostgreSQL, with JSON in `text` columns."""

from natron.builtin.returners.tables import offer_postgres

offer_postgres("postgres", "text")
