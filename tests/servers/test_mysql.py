"""The mysql states and functions on a real MariaDB server, in a throwaway root."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import ArgumentError, CommandError
from natron.system.databases.grants import Privilege, Target, held_on, parse_privileges
from tests.support.chroot import DebianRoot
from tests.support.master import until

pytestmark = pytest.mark.system

PASSWORD = 'it\'s "a" \\ #pässword'


@pytest.fixture(scope="module")
def root():
    with DebianRoot("mariadb-server") as root:
        root.sh("install -d -o mysql /run/mysqld")
        root.sh("mariadbd --user=mysql --general-log --general-log-file=/tmp/sql.log >/dev/null 2>&1 &")
        until(lambda: root.succeeds("mariadb -e 'DO 1'"))
        root.write("/usr/sbin/mariadb", '#!/bin/sh\necho "$*" >> /tmp/argv\nexec /usr/bin/mariadb "$@"\n', 0o755)
        root.sh("mariadb -e 'CREATE DATABASE my_shop; CREATE TABLE my_shop.orders (id int, Note text)'")
        root.write("/tmp/password", PASSWORD.encode())
        yield root


def sql(statement, pattern=""):
    return f'mariadb -Nre "{statement}"' + (f" | grep -F -e '{pattern}'" if pattern else "")


def test_a_database_has_a_full_life(root):
    root.check_life_cycle(
        ("mysql_database.present", "odd-name", {"character_set": "utf8", "collate": "utf8_bin"}),
        holds=sql(r"SHOW CREATE DATABASE \`odd-name\`", "utf8mb3_bin"),
        drift=sql(r"ALTER DATABASE \`odd-name\` CHARACTER SET latin1"),
        absent=("mysql_database.absent", "odd-name"),
        exists=sql("SHOW DATABASES", "odd-name"),
    )
    assert "server's own" in root.state("mysql_database.absent", "mysql")["comment"]


def test_a_user_has_a_full_life_and_its_password_shows_nowhere(root):
    applied = root.check_life_cycle(
        ("mysql_user.present", "clerk", {"password": PASSWORD}),
        holds="MYSQL_PWD=$(cat /tmp/password) mariadb -u clerk -e 'DO 1'",
        drift=sql("ALTER USER clerk@localhost IDENTIFIED BY 'other'"),
        absent=("mysql_user.absent", "clerk"),
    )
    assert "pässword" not in f"{applied}{root.read('/tmp/argv')}{root.read('/tmp/sql.log')}"


def test_a_login_works_over_tcp_and_from_an_option_file(root):
    root.call("mysql.user_create", "admin", "127.0.0.1", PASSWORD)
    login = {"connection_user": "admin", "connection_pass": PASSWORD, "connection_host": "127.0.0.1"}
    assert root.call("mysql.query", "", "SELECT CURRENT_USER()", **login)["results"] == [["admin@127.0.0.1"]]
    root.write("/tmp/my.cnf", "[client]\nuser=admin\nhost=127.0.0.1\npassword=stale\n")
    from_file = {"connection_default_file": "/tmp/my.cnf"}
    assert root.call("mysql.db_list", connection_pass=PASSWORD, **from_file) == ["information_schema"]
    refused = root.state("mysql_database.present", "x", test=True, **from_file)
    assert refused["result"] is False and "Access denied for user 'admin'" in refused["comment"]
    assert root.state("mysql_database.present", "x", test=True, connection_unix_socket="/tmp/none")["result"] is None


def test_other_ways_to_log_in(root):
    assert "allow_passwordless" in root.state("mysql_user.present", "nobody")["comment"]
    by_socket = {"allow_passwordless": True, "unix_socket": True}
    root.check_converges(
        ("mysql_user.present", "nobody", by_socket), holds="runuser -u nobody -- mariadb -e status | grep nobody@"
    )
    assert root.state("mysql_user.present", "root", **by_socket)["changes"] == {}
    hashed = {"password_hash": root.sh(sql("SELECT PASSWORD('hashed')"))}
    root.check_converges(("mysql_user.present", "hashed", hashed), holds="mariadb -u hashed -phashed -e 'DO 1'")
    assert root.call("mysql.plugin_add", "ed25519", "auth_ed25519")
    root.check_life_cycle(
        ("mysql_user.present", "edwards", {"password": "curved", "auth_plugin": "ed25519"}),
        holds="mariadb -u edwards -pcurved -e 'DO 1'",
        drift=sql("SET PASSWORD FOR edwards@localhost = PASSWORD('other')"),
    )


@pytest.mark.parametrize(
    ("grant", "shown"),
    [
        ({"grant": "select, insert", "database": "my_shop.*"}, r"SELECT, INSERT ON `my\_shop`.*"),
        (
            {"grant": "all", "database": "`my_%%`.*", "escape": False, "grant_option": True},
            "ALL PRIVILEGES ON `my_%`.*",
        ),
        ({"grant": "select (note, id),update", "database": "my_shop.orders"}, "UPDATE ON `my_shop`.`orders`"),
        ({"grant": ["replication client"], "database": "*.*", "ssl_option": [{"SSL": True}]}, "BINLOG MONITOR ON *.*"),
    ],
)
def test_a_grant_has_a_full_life(root, grant, shown):
    root.sh(sql("CREATE OR REPLACE USER reader@localhost"))
    grant = grant | {"user": "reader"}
    root.check_life_cycle(
        ("mysql_grants.present", "g", grant),
        holds=sql("SHOW GRANTS FOR reader@localhost", shown),
        drift=sql("REVOKE ALL, GRANT OPTION FROM reader@localhost"),
        absent=("mysql_grants.absent", "g", {key: value for key, value in grant.items() if key != "ssl_option"}),
    )
    assert ("REQUIRE SSL" in root.sh(sql("SHOW CREATE USER reader@localhost"))) == ("ssl_option" in grant)


def test_revoke_first_leaves_exactly_the_grant(root):
    root.sh(sql("CREATE USER wide@localhost IDENTIFIED BY 'x'; GRANT ALL ON a.* TO wide@localhost WITH GRANT OPTION"))
    grant = {"grant": "select", "database": "a.*", "user": "wide"}
    assert root.state("mysql_grants.present", "g", **grant)["changes"] == {}
    holds = sql("SHOW GRANTS FOR wide@localhost") + " | grep '^GRANT SELECT ON .*localhost.$'"
    root.check_converges(("mysql_grants.present", "g", grant | {"revoke_first": True}), holds=holds)
    assert root.call("mysql.user_grants", "wide")[0] == "GRANT USAGE ON *.* TO `wide`@`localhost`"
    assert "does not exist" in root.state("mysql_grants.present", "g", **grant | {"user": "ghost"})["comment"]


def test_queries(root):
    script = "\ufeffINSERT INTO orders VALUES (1, '<a> & \"é\"'), (2, NULL);\r\nDELIMITER //\r\nDO 1//\r\n-- the end"
    root.write("/sandbox/states/load.sql", script.encode())
    load = {"database": "my_shop", "query_file": "salt://load.sql", "output": "/tmp/loaded", "overwrite": False}
    root.check_converges(("mysql_query.run_file", "load", load), holds=sql("SELECT id FROM my_shop.orders", "2"))
    found = root.call("mysql.query", "my_shop", "SELECT * FROM orders;")
    assert (found["columns"], found["results"]) == (["id", "Note"], [["1", '<a> & "é"'], ["2", None]])
    assert root.call("mysql.query", "my_shop", "SELECT * FROM orders WHERE id = 9")["rows returned"] == 0
    root.state(
        "mysql_query.run", "q", database="my_shop", query="SELECT 1 AS one", output="grain", grain="sums", key="k"
    )
    assert root.call("grains.get", "sums") == {"k": [{"one": "1"}]}
    assert root.call("mysql.query", "my_shop", "DELETE FROM orders")["rows affected"] == 2
    with pytest.raises(CommandError, match="nonesuch"):
        root.call("mysql.query", "my_shop", "SELECT * FROM nonesuch")


def test_the_server_describes_itself(root):
    assert "MariaDB" in root.call("mysql.version")
    assert root.call("mysql.db_tables", "my_shop") == ["orders"]
    assert root.call("mysql.db_check", "my_shop", "orders")[0]["Msg_text"] == "OK"
    assert int(root.call("mysql.status")["Uptime"]) >= 0
    assert "root" in [each["User"] for each in root.call("mysql.processlist")]
    assert root.call("mysql.slave_lag") == -1


names = st.text(min_size=1).filter(lambda name: "\0" not in name and name != "*")


@given(names, names, names)
def test_any_name_survives_a_grant(database, table, column):
    target, privilege = Target(database, table), Privilege("SELECT", column.lower())
    assert held_on(target, [f"GRANT {privilege} ON {target} TO `a`@`b`"]) == {privilege}


@pytest.mark.parametrize("text", ["", "select; drop database a", "all on a to b", "select (a"])
def test_only_privileges_are_taken_as_privileges(text):
    with pytest.raises(ArgumentError):
        parse_privileges(text)
