"""The environment of the programs that a job starts."""
