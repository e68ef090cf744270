"""Brings a database to the current schema. The master calls this in a child, since Alembic costs it memory."""

from __future__ import annotations

import os
import re

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from natron.errors import ConfigError
from natron.store.database import RESTORE
from natron.store.engine import open_engine, stored_revision
from natron.store.schema import REVISION

_MIGRATION_LOCK = 0x6E6174726F6E


def upgrade(location: str, revision: str = "head") -> None:
    """All steps share one transaction, so an interrupted upgrade leaves the old schema."""
    config = Config()
    config.set_main_option("script_location", os.path.join(os.path.dirname(__file__), "migrations").replace("%", "%%"))
    engine = open_engine(location)
    try:
        with engine.begin() as connection:
            if connection.dialect.name == "postgresql":  # Masters that start together take turns.
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            found = stored_revision(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
    except CommandError as error:
        if not re.fullmatch("[0-9]{4}", str(found)) or str(found) <= REVISION:
            raise ConfigError(f"The store is damaged: {found!r} is not a revision", hint=RESTORE) from None
        raise ConfigError(f"The store was written by a newer Natron: {error}", hint="Upgrade this master") from None
    except DBAPIError as error:
        raise ConfigError(f"Cannot upgrade the store: {error.orig}") from None
    finally:
        engine.dispose()
