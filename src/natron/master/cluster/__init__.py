"""What lets several masters on one PostgreSQL serve one fleet. With SQLite, all of it is idle."""
