"""PostgreSQL.

Every `postgres_*` state that reaches a server takes a login: `db_user`, `db_password`, `db_host`, `db_port`,
`maintenance_db`, and `user` for the system account that runs `psql`.
"""
