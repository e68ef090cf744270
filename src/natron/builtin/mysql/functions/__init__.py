"""MySQL and MariaDB, through the client `mariadb` or `mysql`.

Functions and states take a login: `connection_host`, `connection_port`, `connection_user`, `connection_pass`,
`connection_db`, `connection_unix_socket`, `connection_charset` and `connection_default_file`. Their defaults are the
settings `mysql.host`, `mysql.port` and so on.
"""
