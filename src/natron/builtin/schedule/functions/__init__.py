"""A minion's timed jobs. Changes are kept in its state folder, and need no running daemon."""
