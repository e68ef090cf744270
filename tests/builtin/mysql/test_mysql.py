"""The mysql states and functions on real servers, in a throwaway root."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.mysql.grants import Privilege, Target, held_on, parse_privileges
from natron.errors import ArgumentError, CommandError
from tests.support.chroot import DEBIAN_13
from tests.support.databases import MYSQL_SERVERS, mysql_root
from tests.support.databases import mysql as sql

pytestmark = pytest.mark.system

PASSWORD = 'it\'s "a" \\ #pässword'


@pytest.fixture(scope="module", params=MYSQL_SERVERS)
def root(request):
    with mysql_root(request.param) as root:
        root.write("/usr/sbin/mariadb", '#!/bin/sh\necho "$*" >> /tmp/argv\nexec /usr/bin/mysql "$@"\n', 0o755)
        root.sh(sql("CREATE DATABASE my_shop; CREATE TABLE my_shop.orders (id int, Note text)"))
        root.write("/tmp/password", PASSWORD.encode())
        root.is_mariadb = request.param.startswith("mariadb")
        yield root


def on(*servers):
    marks = {"mariadb": ()}
    chosen = [pytest.param(server, marks=marks.get(server, pytest.mark.platforms)) for server in servers]
    return pytest.mark.parametrize("root", chosen, indirect=True, scope="module")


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
    assert root.call("mysql.db_list", connection_pass=PASSWORD, **from_file)[0] == "information_schema"
    refused = root.state("mysql_database.present", "x", test=True, **from_file)
    assert refused["result"] is False and "Access denied for user 'admin'" in refused["comment"]
    assert root.state("mysql_database.present", "x", test=True, connection_unix_socket="/tmp/none")["result"] is None


@on("mariadb", "mariadb-11")
def test_other_ways_to_log_in(root):
    assert "allow_passwordless" in root.state("mysql_user.present", "nobody")["comment"]
    by_socket = {"allow_passwordless": True, "unix_socket": True}
    root.check_converges(
        ("mysql_user.present", "nobody", by_socket), holds="runuser -u nobody -- mariadb -e status | grep nobody@"
    )
    assert root.state("mysql_user.present", "root", **by_socket)["changes"] == {}
    hashed = {"password_hash": root.sh(sql("SELECT PASSWORD('hashed')"))}
    root.check_converges(("mysql_user.present", "hashed", hashed), holds="mariadb -u hashed -phashed -e 'DO 1'")
    root.call("mysql.plugin_add", "ed25519", "auth_ed25519")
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
        ({"grant": ["replication client"], "database": "*.*", "ssl_option": [{"SSL": True}]}, " ON *.* TO"),
    ],
)
def test_a_grant_has_a_full_life(root, grant, shown):
    root.sh(sql("DROP USER IF EXISTS reader@localhost; CREATE USER reader@localhost"))
    grant = grant | {"user": "reader"}
    root.check_life_cycle(
        ("mysql_grants.present", "g", grant),
        holds=sql("SHOW GRANTS FOR reader@localhost", shown) + " | grep -v USAGE",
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
    assert ("MariaDB" in root.call("mysql.version")) == root.is_mariadb
    assert root.call("mysql.db_tables", "my_shop") == ["orders"]
    assert root.call("mysql.db_check", "my_shop", "orders")[0]["Msg_text"] == "OK"
    assert int(root.call("mysql.status")["Uptime"]) >= 0
    assert "root" in [each["User"] for each in root.call("mysql.processlist")]
    assert root.call("mysql.slave_lag") == -1
    assert bool(root.call("mysql.get_master_status")) != root.is_mariadb  # Only MySQL keeps a binary log by default.


def test_a_replica_is_described_in_the_same_words_by_every_server(root):
    word = "MASTER" if root.is_mariadb else "SOURCE"
    root.sh(sql(f"CHANGE {'REPLICATION ' * (word == 'SOURCE')}{word} TO {word}_HOST = '127.0.0.1', {word}_PORT = 3307"))
    status, lag = root.call("mysql.get_slave_status"), root.call("mysql.slave_lag")
    root.sh(sql("RESET REPLICA ALL"))
    assert (status["Master_Port"], status["Slave_IO_Running"], lag) == (3307, "No", -2)


def check_plugin(root, plugin):
    """An account that cannot be logged in to from here is judged by its own hash, and keeps its plugin."""
    account, logins = {"host": "192.0.2.%", "password": PASSWORD * 3}, "grep -ac 'Connect.*far' /tmp/sql.log || true"
    root.sh(sql("DROP USER IF EXISTS far@localhost"))
    before = root.sh(logins)
    assert root.state("mysql_user.present", "far", **account | {"password": "old", "auth_plugin": plugin})["changes"]
    assert [bool(root.state("mysql_user.present", "far", **account)["changes"]) for _ in range(2)] == [True, False]
    assert (root.sh(logins), root.call("mysql.user_info", "far", account["host"])["plugin"]) == (before, plugin)
    root.sh(sql(f"RENAME USER far@'{account['host']}' TO far@localhost"))


@on("mariadb", "mariadb-11")
def test_a_password_is_checked_without_a_login(root):
    for plugin in ("ed25519", *["parsec"] * root.call("mysql.version").startswith("11")):
        root.call("mysql.plugin_add", plugin, f"auth_{plugin}")
        check_plugin(root, plugin)


@on("mysql-8.4")
def test_mysqls_own_hashes(root):
    for plugin in ("sha256_password", "caching_sha2_password"):
        check_plugin(root, plugin)
    stored = root.sh(sql("SELECT HEX(authentication_string) FROM mysql.user WHERE User = 'far'"))
    holds = "MYSQL_PWD=$(cat /tmp/password /tmp/password /tmp/password) mysql -u copy -e 'DO 1'"
    root.check_converges(("mysql_user.present", "copy", {"password_hash": f"0x{stored}"}), holds=holds)
    refused = root.state("mysql_user.present", "native", password_hash="*" + "AB" * 20, test=True)
    assert (refused["result"], "mysql_native_password=ON" in refused["comment"]) == (False, True)


@pytest.mark.platforms
def test_a_client_that_verifies_by_default_can_reach_a_server_with_its_own_certificate():
    with mysql_root("mysql-8.4", DEBIAN_13) as root:
        root.sh("ip address add 192.0.2.1 dev lo; " + sql("CREATE USER far IDENTIFIED BY 'a-password'"))
        login = {"connection_host": "192.0.2.1", "connection_user": "far", "connection_pass": "a-password"}
        with pytest.raises(CommandError, match="connection_ssl_verify"):
            root.call("mysql.version", **login)
        assert root.call("mysql.version", connection_ssl_verify=False, **login).startswith("8.4")


def test_a_refused_privilege_costs_none_of_the_others(root):
    root.sh(sql("CREATE USER keeps@localhost; GRANT SELECT ON a.* TO keeps@localhost"))
    failed = root.state("mysql_grants.present", "g", grant="selcet", database="a.*", user="keeps", revoke_first=True)
    assert failed["result"] is False and root.succeeds(sql("SHOW GRANTS FOR keeps@localhost", "SELECT"))


def test_undo_leaves_a_database_that_has_been_filled(root):
    root.state("mysql_database.present", "filled")
    root.sh(sql("CREATE TABLE filled.kept (id int)"))
    assert "not empty" in root.call("journal.undo", "last")["steps"][0]["reason"]
    assert root.succeeds(sql("SELECT * FROM filled.kept"))


names = st.text(min_size=1).filter(lambda name: "\0" not in name and name != "*")


@given(names, names, names)
def test_any_name_survives_a_grant(database, table, column):
    target, privilege = Target(database, table), Privilege("SELECT", column.lower())
    assert held_on(target, [f"GRANT {privilege} ON {target} TO `a`@`b`"]) == {privilege}


@pytest.mark.parametrize("text", ["", "select; drop database a", "all on a to b", "select (a"])
def test_only_privileges_are_taken_as_privileges(text):
    with pytest.raises(ArgumentError):
        parse_privileges(text)


def test_functions_for_databases(root):
    assert [root.call("mysql.db_create", "attic", "latin1") for _ in range(2)] == [True, False]
    root.call("mysql.alter_db", "attic", "utf8mb4", "utf8mb4_bin")
    assert root.call("mysql.db_get", "attic") == {"character_set": "utf8mb4", "collate": "utf8mb4_bin"}
    root.write("/tmp/fill.sql", "CREATE TABLE t (id int) ENGINE MyISAM;\nINSERT INTO t VALUES (1), (2);\n")
    assert root.call("mysql.file_query", "attic", "/tmp/fill.sql")["rows affected"] == 2
    for function, operation in (("mysql.db_repair", "repair"), ("mysql.db_optimize", "optimize")):
        [[row]] = root.call(function, "attic")
        assert (row["Table"], row["Op"], row["Msg_type"]) == ("attic.t", operation, "status")
    calls = ("mysql.db_exists", "mysql.db_remove") * 2
    assert [root.call(function, "attic") for function in calls] == [True, True, False, False]
    assert not root.succeeds(sql("SHOW DATABASES", "attic"))


def test_functions_for_accounts(root):
    root.call("mysql.user_create", "temp", password="first-phrase")
    assert {"User": "temp", "Host": "localhost"} in root.call("mysql.user_list")
    root.call("mysql.user_chpass", "temp", password="second-phrase")
    for password, is_right in (("first-phrase", False), ("second-phrase", True)):
        assert root.call("mysql.verify_login", "temp", password) is is_right
        assert root.call("mysql.user_exists", "temp", password=password) is is_right
    root.call("mysql.grant_add", "select,insert", "a.*", "temp")
    root.call("mysql.grant_revoke", "insert", "a.*", "temp")
    assert root.succeeds(sql("SHOW GRANTS FOR temp@localhost", "GRANT SELECT ON `a`.*"))
    assert [root.call("mysql.grant_exists", each, "a.*", "temp") for each in ("select", "insert")] == [True, False]
    root.call("mysql.user_remove", "temp")
    assert not root.call("mysql.user_exists", "temp")


def test_variables_and_quoting(root):
    for function in ("mysql.showvariables", "mysql.showglobal"):
        assert {"Variable_name": "general_log_file", "Value": "/tmp/sql.log"} in root.call(function)
    assert root.call("mysql.quote_identifier", identifier="a`b_c", for_grants=True) == r"`a``b\_c`"


@on("mariadb")
def test_functions_for_plugins(root):
    root.call("mysql.plugin_add", "blackhole", "ha_blackhole")
    assert {"name": "BLACKHOLE", "status": "ACTIVE"} in root.call("mysql.plugins_list")
    assert root.call("mysql.plugin_status", "blackhole") == "ACTIVE"
    assert [root.call("mysql.plugin_remove", "blackhole") for _ in range(2)] == [True, False]
    assert not root.succeeds(sql("SHOW PLUGINS", "BLACKHOLE"))
