"""Runs the migrations on the connection that `natron.store.migrate` supplies."""

from alembic import context

from natron.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
