"""PostgreSQL, through `psql`.

Functions take a login: `user`, `password`, `host`, `port`, `maintenance_db`, and `runas` for the system account. Its
defaults are the settings `postgres.user`, `postgres.pass`, `postgres.host`, `postgres.port` and
`postgres.maintenance_db`. With no host, a minion that is root connects as the system account `postgres`.
"""
