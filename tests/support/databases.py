"""Throwaway roots in which a database server runs: Debian's own, or a newer one from conda-forge."""

import contextlib

import pytest

from tests.support.chroot import DEBIAN_13, DebianRoot, _cached, _run
from tests.support.master import until


def _newer(*names):
    return [pytest.param(name, marks=pytest.mark.platforms) for name in names]


POSTGRES_SERVERS = ["debian", *_newer("postgresql-18")]
MYSQL_SERVERS = ["mariadb", *_newer("mariadb-11", "mysql-8.4")]


def conda(*packages):
    """The cached folder in which micromamba has installed some packages."""

    def build(folder):
        _run("micromamba", "create", "-qy", "-p", str(folder / "env"), "-c", "conda-forge", *packages)

    return _cached("conda", packages, build) / "env"


def _open_up(root, folder):
    """Let every account run the programs in a shared folder, which may lie in root's home."""
    root.sh(f"chmod a+x {' '.join(map(str, folder.parents))}")


def psql(statement, pattern="", database="postgres"):
    command = f'cd /; runuser -u postgres -- psql -XAtv ON_ERROR_STOP=1 -d {database} -c "{statement}"'
    return command + (f" | grep -Fx -e '{pattern}'" if pattern else "")


def mysql(statement, pattern=""):
    return f'mysql -Nre "{statement}"' + (f" | grep -F -e '{pattern}'" if pattern else "")


@contextlib.contextmanager
def postgres_root(server):
    """Every statement is logged in /var/log/postgresql."""
    if server == "debian":
        with DebianRoot("postgresql") as root:
            root.sh("pg_conftool set log_statement all; pg_conftool set fsync off; service postgresql start")
            # Debian's wrapper takes longer to start than psql does to run.
            root.sh("ln -s /usr/lib/postgresql/*/bin/psql /usr/sbin")
            yield root
        return
    folder = conda(server.replace("-", "="))
    with DebianRoot(folders=[folder]) as root:
        _open_up(root, folder)
        root.sh(f"""
            useradd -md /var/lib/postgresql postgres; install -d -o postgres /var/log/postgresql
            ln -s {folder}/bin/psql {folder}/bin/initdb {folder}/bin/pg_ctl /usr/sbin
            cd /var/lib/postgresql
            runuser -u postgres -- initdb -D main --no-sync -E UTF8 --auth-local=peer --auth-host=scram-sha-256
            runuser -u postgres -- pg_ctl -D main -l /var/log/postgresql/main.log -o '-F -c log_statement=all' start
        """)
        yield root


@contextlib.contextmanager
def mysql_root(server, release=None):
    """Statements are logged in /tmp/sql.log. With a `release`, MySQL is reached through its MariaDB client."""
    logging = "--general-log --general-log-file=/tmp/sql.log >/tmp/server.log 2>&1 &"
    if server.startswith("mariadb"):
        with DebianRoot("mariadb-server", release=DEBIAN_13 if server == "mariadb-11" else None) as root:
            root.sh("install -d -o mysql /run/mysqld; ln -sf mariadb /usr/bin/mysql")
            root.sh(f"mariadbd --user=mysql {logging}")
            until(lambda: root.succeeds(mysql("DO 1")))
            yield root
        return
    version = server.partition("-")[2]
    folder = conda(f"mysql-server={version}", f"mysql-client={version}")
    with DebianRoot(*["mariadb-server"] * bool(release), release=release, folders=[folder]) as root:
        daemon = f"{folder}/bin/mysqld --no-defaults --user=root --datadir=/var/lib/data --innodb-redo-log-capacity=8M"
        root.sh(f"ln -sf {folder}/bin/mysql /usr/bin; rm -rf /etc/mysql; {daemon} --initialize-insecure")
        root.sh(f"{daemon} --mysqlx=0 --performance-schema=0 {logging}")
        until(lambda: root.succeeds(mysql("DO 1")))
        yield root
