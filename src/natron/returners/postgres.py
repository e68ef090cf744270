"""PostgreSQL, with JSON in `text` columns."""

from natron.returners._postgres import offer_postgres

offer_postgres("postgres", "text")
