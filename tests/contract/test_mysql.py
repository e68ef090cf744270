import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.databases import MYSQL_SERVERS, mysql, mysql_root

pytestmark = pytest.mark.system

DATABASES = mysql("SELECT schema_name, default_collation_name FROM information_schema.schemata ORDER BY 1")
USERS = mysql("SELECT User, HEX(authentication_string) FROM mysql.user ORDER BY 1")
GRANTS = mysql("SHOW GRANTS FOR clerk@localhost; SHOW CREATE USER clerk@localhost")
ROWS = mysql("SELECT count(*) FROM shop.t")
GRANT = {"database": "shop.*", "user": "clerk"}
SQL = {"shown_by": ROWS, "irreversible": "what SQL does"}

EXAMPLES = [
    Example("mysql_database.present", "new", shown_by=DATABASES),
    Example("mysql_database.present", "shop", {"character_set": "latin2"}, shown_by=DATABASES, label="altered"),
    Example("mysql_database.absent", "gone", {}, mysql("CREATE DATABASE gone"), DATABASES, irreversible="no copy"),
    Example("mysql_user.present", "new", {"password": "a-password"}, shown_by=USERS),
    Example(
        "mysql_user.present",
        "old",
        {"password": "a-password"},
        mysql("CREATE USER old@localhost"),
        USERS,
        irreversible="earlier password",
        label="password",
    ),
    Example("mysql_user.absent", "gone", {}, mysql("CREATE USER gone@localhost"), USERS, irreversible="not kept"),
    Example("mysql_grants.present", "g", GRANT | {"grant": "all", "ssl_option": [{"SSL": True}]}, shown_by=GRANTS),
    Example(
        "mysql_grants.present",
        "g",
        GRANT | {"grant": "select,delete", "revoke_first": True},
        shown_by=GRANTS,
        label="exactly",
    ),
    Example("mysql_grants.absent", "g", GRANT | {"grant": "insert,update"}, shown_by=GRANTS),
    Example("mysql_query.run", "q", {"database": "shop", "query": "INSERT INTO t VALUES (1)"}, repeats=True, **SQL),
    Example(
        "mysql_query.run_file",
        "q",
        {"database": "shop", "query_file": "/tmp/q.sql", "output": "/etc/loaded", "overwrite": False},
        setup="echo 'INSERT INTO t VALUES (1)' > /tmp/q.sql",
        **SQL,
    ),
]


@pytest.fixture(scope="module", params=MYSQL_SERVERS)
def root(request):
    with mysql_root(request.param) as root:
        root.sh(mysql("CREATE DATABASE shop; CREATE TABLE shop.t (id int); CREATE USER clerk@localhost"))
        root.sh(mysql("GRANT SELECT, INSERT ON shop.* TO clerk@localhost"))
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
