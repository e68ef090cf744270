"""The postgres states and functions on a real PostgreSQL, in a throwaway root."""

import pytest

from natron.errors import CommandError
from tests.support.databases import POSTGRES_SERVERS, postgres_root
from tests.support.databases import psql as sql

pytestmark = pytest.mark.system

PASSWORD = 'it\'s "a" \\ pässword'


@pytest.fixture(scope="module", params=POSTGRES_SERVERS)
def root(request):
    with postgres_root(request.param) as root:
        root.sh(sql("CREATE ROLE owner; CREATE ROLE other") + "\n" + sql("CREATE DATABASE shop"))
        root.write("/tmp/password", PASSWORD.encode())
        yield root


def test_a_user_has_a_full_life_and_its_password_shows_nowhere(root):
    user = {"password": PASSWORD, "createdb": True, "createroles": True, "groups": "owner", "valid_until": "2999-01-01"}
    asked = "SELECT rolcreatedb AND rolcreaterole AND pg_has_role('owner', 'member') FROM pg_roles WHERE rolname = user"
    applied = root.check_life_cycle(
        ("postgres_user.present", "clerk", user),
        holds=f'PGPASSWORD=$(cat /tmp/password) psql -wAt -h 127.0.0.1 -U clerk postgres -c "{asked}" | grep t',
        drift=sql("ALTER ROLE clerk NOCREATEDB PASSWORD 'other'; REVOKE owner FROM clerk"),
        absent=("postgres_user.absent", "clerk"),
    )
    assert "pässword" not in str(applied) + root.sh("cat /var/log/postgresql/*.log")


def test_a_login_works_over_tcp(root):
    root.call("postgres.user_create", "admin", rolepassword=PASSWORD, superuser=True, encrypted="scram-sha-256")
    login = {"db_user": "admin", "db_password": PASSWORD, "db_host": "127.0.0.1", "db_port": 5432}
    name = "a \"b\" 'c' \\d :e"
    assert root.state("postgres_group.present", name, **login)["changes"] == {name: "Present"}
    assert root.call("postgres.role_get", name)["can login"] is False
    refused = root.state("postgres_group.absent", name, test=True, **login | {"db_password": "wrong"})
    assert refused["result"] is False and "authentication failed" in refused["comment"]
    assert root.state("postgres_group.absent", name, test=True, db_port=1)["result"] is None
    assert root.state("postgres_group.absent", name, **login)["changes"] == {name: "Absent"}


def test_a_database_has_a_full_life(root):
    database = {"owner": "owner", "encoding": "utf-8", "lc_collate": "C", "lc_ctype": "C", "template": "template0"}
    root.check_life_cycle(
        ("postgres_database.present", "books", database),
        holds=sql("SELECT datdba::regrole, datcollate FROM pg_database WHERE datname = 'books'", "owner|C"),
        drift=sql("ALTER DATABASE books OWNER TO other"),
        absent=("postgres_database.absent", "books"),
    )
    assert "cannot be changed" in root.state("postgres_database.present", "shop", encoding="LATIN1")["comment"]
    assert '"ghost" does not exist' in root.state("postgres_database.present", "x", owner="ghost")["comment"]


def test_what_a_database_holds_changes_owner_with_it(root):
    root.call("postgres.db_create", "moved")
    root.sh(sql("CREATE TABLE t (id serial); CREATE TYPE mood AS ENUM ()", database="moved"))
    root.check_converges(
        ("postgres_database.present", "moved", {"owner": "other", "owner_recurse": True}),
        holds=sql("SELECT relowner::regrole FROM pg_class WHERE relname = 't_id_seq'", "other", "moved"),
    )


def test_a_schema_and_an_extension_have_full_lives(root):
    root.check_life_cycle(
        ("postgres_schema.present", "sales", {"dbname": "shop", "owner": "owner"}),
        holds=sql("SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'sales'", "owner", "shop"),
        drift=sql("ALTER SCHEMA sales OWNER TO other", database="shop"),
        absent=("postgres_schema.absent", "sales", {"dbname": "shop"}),
    )
    root.call("postgres.schema_create", "shop", "extras")
    root.check_life_cycle(
        ("postgres_extension.present", "uuid-ossp", {"maintenance_db": "shop", "schema": "extras"}),
        holds=sql("SELECT extras.uuid_nil()", database="shop"),
        drift=sql('ALTER EXTENSION \\"uuid-ossp\\" SET SCHEMA public', database="shop"),
        absent=("postgres_extension.absent", "uuid-ossp", {"maintenance_db": "shop"}),
    )


def test_a_language_goes_and_comes_back(root):
    holds, where = sql("SELECT lanname FROM pg_language", "plpgsql", "shop"), {"maintenance_db": "shop"}
    root.check_converges(("postgres_language.absent", "plpgsql", where), holds=holds, after=False)
    root.check_converges(("postgres_language.present", "plpgsql", where), holds=holds)


def test_a_tablespace_has_a_full_life(root):
    root.sh("install -d -o postgres /var/lib/fast")
    space = {"directory": "/var/lib/fast/", "owner": "owner", "options": {"seq_page_cost": 1.5}}
    root.check_life_cycle(
        ("postgres_tablespace.present", "fast", space),
        holds=sql("SELECT spcowner::regrole, spcoptions FROM pg_tablespace", "owner|{seq_page_cost=1.5}"),
        drift=sql("ALTER TABLESPACE fast SET (seq_page_cost = 2)"),
        absent=("postgres_tablespace.absent", "fast"),
    )


@pytest.mark.parametrize(
    ("kind", "name", "privileges", "question"),
    [
        ("table", "ALL", ["SELECT", "insert"], "has_table_privilege('other', 'orders', 'insert')"),
        ("database", "shop", "ALL", "has_database_privilege('other', 'shop', 'create')"),
        ("group", "owner", None, "pg_has_role('other', 'owner', 'member')"),
    ],
)
def test_privileges_have_a_full_life(root, kind, name, privileges, question):
    root.sh(sql("CREATE TABLE IF NOT EXISTS orders (id int)", database="shop"))
    grant = {"object_type": kind, "object_name": name, "privileges": privileges, "maintenance_db": "shop"}
    root.check_life_cycle(
        ("postgres_privileges.present", "other", grant),
        holds=sql(f"SELECT {question}", "t", "shop"),
        drift=sql("DROP OWNED BY other; REVOKE owner FROM other", database="shop"),
        absent=("postgres_privileges.absent", "other", grant),
    )


def test_a_query_only_writes_when_told_to(root):
    assert root.call("postgres.psql_query", "SELECT 1 AS a, E'x,\\n' AS b") == [{"a": "1", "b": "x,\n"}]
    with pytest.raises(CommandError, match="read-only"):
        root.call("postgres.psql_query", "CREATE TABLE t ()")
    root.call("postgres.psql_query", "CREATE TABLE t ()", write=True)
    assert root.succeeds(sql("TABLE t"))


@pytest.mark.parametrize("root", ["debian"], indirect=True)
def test_clusters_are_made_and_removed(root):
    version = root.sh("ls /usr/lib/postgresql")
    root.check_life_cycle(
        ("postgres_cluster.present", "second", {"version": version, "port": 5440, "encoding": "UTF8", "locale": "C"}),
        holds="pg_lsclusters | grep 'second *5440'",
        absent=("postgres_cluster.absent", "second", {"version": version}),
    )
    folder = "/var/lib/postgresql/third"
    root.check_converges(("postgres_initdb.present", folder, {"password": PASSWORD}), holds=f"ls {folder}/PG_VERSION")


@pytest.mark.platforms
@pytest.mark.parametrize("root", ["debian"], indirect=True)
def test_functions_for_clusters(root):
    version, folder = root.sh("ls /usr/lib/postgresql"), "/var/lib/postgresql/bare"
    root.call("postgres.cluster_create", version, "spare", port=5441, locale="C")
    listed = root.call("postgres.cluster_list", verbose=True)
    assert [(each["port"], each["status"]) for each in listed.values()] == [(5432, "online"), (5441, "down")]
    calls = ("postgres.cluster_exists", "postgres.cluster_remove", "postgres.cluster_exists")
    assert [root.call(function, version, "spare") for function in calls] == [True, True, False]
    assert not root.call("postgres.datadir_exists", folder)
    root.call("postgres.datadir_init", folder, auth="peer", checksums=True)
    assert root.call("postgres.datadir_exists", folder)
    assert root.succeeds(f"/usr/lib/postgresql/*/bin/pg_controldata {folder} | grep 'checksum version: *1'")


def test_a_role_that_comes_to_inherit_gets_the_rights_of_its_groups(root):
    root.sh(sql("CREATE ROLE aloof NOINHERIT IN ROLE owner"))
    has_rights = sql("SELECT pg_has_role('aloof', 'owner', 'usage')", "t")
    root.check_converges(("postgres_user.present", "aloof", {"inherit": True}), holds=has_rights)
    root.check_converges(("postgres_user.present", "aloof", {"inherit": False}), holds=has_rights, after=False)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("postgres_user.present", {"groups": "made"}),
        ("postgres_privileges.present", {"object_type": "group", "object_name": "made"}),
    ],
)
def test_having_created_a_group_is_not_membership(root, function, arguments):
    root.sh(sql("CREATE ROLE maker CREATEROLE; SET ROLE maker; CREATE ROLE made"))
    root.check_converges((function, "maker", arguments), holds=sql("SELECT pg_has_role('maker', 'made', 'usage')", "t"))
    root.sh(sql("DROP ROLE made, maker"))


def test_a_membership_goes_whoever_granted_it(root):
    root.sh(sql("CREATE ROLE chief ADMIN other; CREATE ROLE deputy; SET ROLE other; GRANT chief TO deputy"))
    absent = ("postgres_privileges.absent", "deputy", {"object_type": "group", "object_name": "chief"})
    root.check_converges(absent, holds=sql("SELECT pg_has_role('deputy', 'chief', 'member')", "t"), after=False)


def test_privileges_in_a_misspelt_schema_are_not_taken_as_granted(root):
    grant = {"object_type": "table", "object_name": "ALL", "privileges": "SELECT", "prepend": "pubic"}
    assert "schema pubic does not exist" in root.state("postgres_privileges.present", "other", **grant)["comment"]


def test_undo_leaves_a_database_that_has_been_filled(root):
    root.state("postgres_database.present", "filled")
    root.sh(sql("CREATE TABLE kept ()", database="filled"))
    assert "not empty" in root.call("journal.undo", "last")["steps"][0]["reason"]
    assert root.succeeds(sql("TABLE kept", database="filled"))


def test_the_journal_keeps_no_login_password(root):
    root.call("postgres.user_create", "boss", rolepassword="boss-phrase", superuser=True)
    login = {"db_user": "boss", "db_password": "boss-phrase", "db_host": "127.0.0.1"}
    assert root.state("postgres_group.present", "staff", **login)["changes"]
    assert "postgres.pass" in root.call("journal.undo", "last")["steps"][0]["reason"]
    assert not root.succeeds("grep -r boss-phrase /sandbox --include='*.log'")


def test_functions_for_roles(root):
    def flags():
        return root.sh(sql("SELECT rolcanlogin, rolcreatedb, rolconnlimit FROM pg_roles WHERE rolname = 'crew'"))

    assert root.call("postgres.version") == root.sh(sql("SHOW server_version"))
    assert root.call("postgres.group_create", "crew") and flags() == "f|f|-1"
    assert root.call("postgres.group_update", "crew", createdb=True) and flags() == "f|t|-1"
    assert root.call("postgres.user_update", "crew", login=True, connlimit=3, groups="owner") and flags() == "t|t|3"
    listed = root.call("postgres.user_list")["crew"]
    assert (listed["connections"], listed["groups"], "password" in listed) == (3, ["owner"], False)
    assert root.call("postgres.user_exists", "crew")
    assert root.call("postgres.group_remove", "crew") and flags() == ""
    assert not root.call("postgres.user_exists", "crew")
    with pytest.raises(CommandError, match="does not exist"):
        root.call("postgres.user_remove", "crew")


def test_functions_for_databases_and_tablespaces(root):
    root.sh("install -d -o postgres /var/lib/slow")
    root.call("postgres.tablespace_create", "slow", "/var/lib/slow", {"seq_page_cost": 2, "random_page_cost": 3})
    root.call("postgres.tablespace_alter", "slow", new_name="cold", new_owner="owner", reset_option="seq_page_cost")
    space = {"Owner": "owner", "ACL": "", "Opts": "{random_page_cost=3}", "Location": "/var/lib/slow"}
    assert root.call("postgres.tablespace_list")["cold"] == space
    root.call("postgres.db_create", "attic")
    root.sh(sql("CREATE TABLE t ()", database="attic"))
    root.call("postgres.owner_to", "attic", "owner")
    assert root.sh(sql("SELECT relowner::regrole FROM pg_class WHERE relname = 't'", database="attic")) == "owner"
    root.call("postgres.db_alter", "attic", owner="other", tablespace="cold")
    listed = root.call("postgres.db_list")["attic"]
    assert (listed["Owner"], listed["Tablespace"]) == ("other", "cold")
    for exists, remove, name in (
        ("postgres.db_exists", "postgres.db_remove", "attic"),
        ("postgres.tablespace_exists", "postgres.tablespace_remove", "cold"),
    ):
        assert [root.call(function, name) for function in (exists, remove, exists)] == [True, True, False]


def test_functions_for_what_a_database_holds(root):
    root.call("postgres.db_create", "lab")
    lab = {"maintenance_db": "lab"}
    root.call("postgres.schema_create", "lab", "tools", "owner")
    assert root.call("postgres.schema_get", "lab", "tools") == {"owner": "owner", "acl": ""}
    assert {"public", "tools"} < root.call("postgres.schema_list", "lab").keys()
    version = root.call("postgres.available_extensions")["hstore"]["default_version"]
    assert root.call("postgres.get_available_extension", "hstore")["default_version"] == version
    assert [root.call("postgres.is_available_extension", name) for name in ("hstore", "nonesuch")] == [True, False]
    root.call("postgres.create_extension", "hstore", schema="tools", **lab)
    assert root.sh(sql("SELECT tools.hstore('a', 'b')", database="lab")) == '"a"=>"b"'
    installed = root.call("postgres.get_installed_extension", "hstore", **lab)
    assert (installed["extversion"], installed["schema_name"]) == (version, "tools")
    assert sorted(root.call("postgres.installed_extensions", **lab)) == ["hstore", "plpgsql"]
    for exists, remove, args, kwargs in (
        ("postgres.is_installed_extension", "postgres.drop_extension", ["hstore"], lab),
        ("postgres.schema_exists", "postgres.schema_remove", ["lab", "tools"], {}),
        ("postgres.language_exists", "postgres.language_remove", ["plpgsql", "lab"], {}),
    ):
        assert [root.call(function, *args, **kwargs) for function in (exists, remove, exists)] == [True, True, False]
    root.call("postgres.language_create", "plpgsql", "lab")
    assert root.call("postgres.language_list", "lab") == {name: name for name in ("internal", "c", "sql", "plpgsql")}


def test_functions_for_privileges(root):
    root.sh(sql("CREATE TABLE ledger ()"))
    on_ledger = ("other", "ledger", "table")
    assert root.call("postgres.privileges_grant", *on_ledger, "select,insert", grant_option=True)
    assert root.call("postgres.privileges_revoke", *on_ledger, "insert")
    assert root.call("postgres.privileges_list", "ledger", "table")["other"] == {"SELECT": True}
    for privilege, held in (("select", True), ("insert", False)):
        assert root.call("postgres.has_privileges", *on_ledger, privilege) is held
        assert root.succeeds(sql(f"SELECT has_table_privilege('other', 'ledger', '{privilege}')", "t")) is held
