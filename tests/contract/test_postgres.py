from dataclasses import replace

import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.databases import POSTGRES_SERVERS, postgres_root, psql

pytestmark = pytest.mark.system

ROLES = psql("SELECT rolname, rolcreatedb, rolinherit, rolpassword FROM pg_authid ORDER BY 1")
MEMBERS = psql("SELECT to_jsonb(m) - 'oid' FROM pg_auth_members m ORDER BY 1")
DATABASES = psql("SELECT datname, datdba FROM pg_database ORDER BY 1")
SCHEMAS = psql("SELECT nspname, nspowner FROM pg_namespace ORDER BY 1")
EXTENSIONS = psql("SELECT extname, extnamespace FROM pg_extension ORDER BY 1")
SPACES = psql("SELECT spcname, spcowner, spcoptions FROM pg_tablespace ORDER BY 1")
GRANTS = psql("SELECT grantee, privilege_type, is_grantable FROM pg_class, aclexplode(relacl) WHERE relname = 't'")
ON_TABLE = {"object_type": "table", "object_name": "t"}
IN_GROUP = {"object_type": "group", "object_name": "owner"}


def space(name):
    return f"install -d -o postgres /var/lib/{name}; " + psql(f"CREATE TABLESPACE {name} LOCATION '/var/lib/{name}'")


CLUSTERS = [
    Example(
        "postgres_initdb.present",
        "/var/lib/postgresql/new",
        {"auth": "peer"},
        shown_by="ls /var/lib/postgresql",
        irreversible="may hold data",
    ),
    Example(
        "postgres_cluster.present", "second", {"locale": "C"}, shown_by="pg_lsclusters", irreversible="may hold data"
    ),
    Example(
        "postgres_cluster.absent",
        "gone",
        setup="pg_createcluster --locale C $(ls /usr/lib/postgresql) gone -- --no-sync",
        shown_by="pg_lsclusters",
        irreversible="no copy",
    ),
]
EXAMPLES = [
    Example("postgres_user.present", "new", {"password": "a-password", "groups": "owner"}, shown_by=ROLES),
    Example(
        "postgres_user.present",
        "plain",
        {"createdb": True, "inherit": True, "groups": "other", "valid_until": "2999-01-01"},
        setup=psql("CREATE ROLE plain NOINHERIT IN ROLE owner"),
        shown_by=f"{ROLES}; {MEMBERS}",
        label="attributes",
    ),
    Example(
        "postgres_user.present",
        "other",
        {"password": "a-password"},
        shown_by=ROLES,
        irreversible="password",
        label="password",
    ),
    Example("postgres_user.absent", "gone", setup=psql("CREATE ROLE gone"), shown_by=ROLES, irreversible="not kept"),
    Example("postgres_group.present", "team", shown_by=ROLES),
    Example("postgres_group.absent", "gone", setup=psql("CREATE ROLE gone"), shown_by=ROLES, irreversible="not kept"),
    Example("postgres_database.present", "new", shown_by=DATABASES),
    Example("postgres_database.present", "postgres", {"owner": "owner"}, shown_by=DATABASES, label="owner"),
    Example(
        "postgres_database.absent",
        "gone",
        setup=psql("CREATE DATABASE gone"),
        shown_by=DATABASES,
        irreversible="no copy",
    ),
    Example("postgres_schema.present", "new", {"dbname": "postgres"}, shown_by=SCHEMAS),
    Example(
        "postgres_schema.present", "spare", {"dbname": "postgres", "owner": "other"}, shown_by=SCHEMAS, label="owner"
    ),
    Example(
        "postgres_schema.absent",
        "gone",
        {"dbname": "postgres"},
        psql("CREATE SCHEMA gone AUTHORIZATION owner"),
        SCHEMAS,
    ),
    Example("postgres_extension.present", "hstore", shown_by=EXTENSIONS),
    Example(
        "postgres_extension.present",
        "cube",
        {"schema": "spare"},
        psql("CREATE EXTENSION cube"),
        EXTENSIONS,
        label="moved",
    ),
    Example("postgres_extension.absent", "seg", setup=psql("CREATE EXTENSION seg SCHEMA spare"), shown_by=EXTENSIONS),
    Example("postgres_language.absent", "plpgsql", {"maintenance_db": "postgres"}, shown_by=EXTENSIONS),
    Example(
        "postgres_language.present",
        "plpgsql",
        {"maintenance_db": "postgres"},
        psql("DROP EXTENSION IF EXISTS plpgsql"),
        EXTENSIONS,
    ),
    Example(
        "postgres_tablespace.present",
        "new",
        {"directory": "/var/lib/new"},
        "install -d -o postgres /var/lib/new",
        SPACES,
    ),
    Example(
        "postgres_tablespace.present",
        "tuned",
        {"directory": "/var/lib/tuned", "owner": "owner", "options": {"seq_page_cost": 2}},
        space("tuned"),
        SPACES,
        label="options",
    ),
    Example("postgres_tablespace.absent", "gone", setup=space("gone"), shown_by=SPACES),
    Example(
        "postgres_privileges.present",
        "other",
        ON_TABLE | {"privileges": "SELECT,INSERT", "grant_option": True},
        shown_by=GRANTS,
    ),
    Example("postgres_privileges.absent", "other", ON_TABLE, shown_by=GRANTS),
    Example("postgres_privileges.present", "other", IN_GROUP | {"grant_option": True}, shown_by=MEMBERS, label="group"),
    Example(
        "postgres_privileges.absent",
        "other",
        IN_GROUP,
        psql("GRANT owner TO other WITH ADMIN OPTION"),
        MEMBERS,
        label="group",
    ),
    *CLUSTERS,
]


@pytest.fixture(scope="module", params=POSTGRES_SERVERS)
def root(request):
    with postgres_root(request.param) as root:
        root.sh(psql("CREATE ROLE owner; CREATE ROLE other; CREATE SCHEMA spare"))
        root.sh(psql("CREATE TABLE t (); GRANT SELECT ON t TO other"))
        yield root


@examples([each for each in EXAMPLES if each not in CLUSTERS])
def test_the_contract(root, example):
    check_contract(root, example)


@pytest.mark.platforms
@examples(CLUSTERS)
def test_the_contract_of_clusters(example):
    with postgres_root("debian") as root:
        version = {"version": root.sh("ls /usr/lib/postgresql")} if "cluster" in example.function else {}
        check_contract(root, replace(example, arguments={**example.arguments, **version}))
