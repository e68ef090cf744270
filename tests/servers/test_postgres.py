"""The postgres states and functions on Debian's own PostgreSQL, in a throwaway root."""

import pytest

from natron.errors import CommandError
from tests.support.chroot import DebianRoot

pytestmark = pytest.mark.system

PASSWORD = 'it\'s "a" \\ pässword'


def sql(statement, pattern="", database="postgres"):
    command = f'cd /; runuser -u postgres -- psql -XAtv ON_ERROR_STOP=1 -d {database} -c "{statement}"'
    return command + (f" | grep -Fx -e '{pattern}'" if pattern else "")


@pytest.fixture(scope="module")
def root():
    with DebianRoot("postgresql") as root:
        root.sh("pg_conftool set log_statement all; pg_conftool set fsync off; service postgresql start")
        # Debian's wrapper takes longer to start than psql does to run.
        root.sh("ln -s /usr/lib/postgresql/*/bin/psql /usr/sbin")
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


def test_clusters_are_made_and_removed(root):
    version = root.sh("ls /usr/lib/postgresql")
    root.check_life_cycle(
        ("postgres_cluster.present", "second", {"version": version, "port": 5440, "encoding": "UTF8", "locale": "C"}),
        holds="pg_lsclusters | grep 'second *5440'",
        absent=("postgres_cluster.absent", "second", {"version": version}),
    )
    folder = "/var/lib/postgresql/third"
    root.check_converges(("postgres_initdb.present", folder, {"password": PASSWORD}), holds=f"ls {folder}/PG_VERSION")
