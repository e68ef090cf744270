import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system


def account(name):
    return f"getent passwd {name} || true; getent group {name} || true; id -Gn {name} || true"


def password(name):
    return f"{account(name)}; getent shadow {name}"


EXAMPLES = [
    Example("group.present", "ops", {"gid": 4000}, shown_by="getent group ops || true"),
    Example(
        "group.present",
        "crew",
        {"gid": 4002, "addusers": ["games"], "delusers": ["mail"]},
        setup="groupadd -g 4001 -U news,mail crew",
        shown_by="getent group crew",
        label="changed",
    ),
    Example("group.absent", "old", setup="groupadd -U news old", shown_by="getent group old || true"),
    Example("user.present", "ann", {"groups": ["mail"], "password": "$6$x"}, shown_by=account("ann")),
    Example("user.present", "bob", setup="groupadd bob", shown_by=account("bob"), label="in-a-group-that-exists"),
    Example(
        "user.present",
        "cat",
        {"shell": "/bin/bash", "groups": ["mail"], "maxdays": 30, "password_lock": True},
        setup="useradd -m -p hash cat",
        shown_by=password("cat"),
        label="changed",
    ),
    Example(
        "user.present",
        "dan",
        {"home": "/srv/homes/dan", "persist_home": True},
        setup="useradd -m dan",
        shown_by=f"{account('dan')}; find /home /srv -path '*dan/*'",
        label="moved",
    ),
    Example("user.present", "eve", setup="useradd -M eve", shown_by="ls /home", label="missing-home"),
    Example(
        "user.present",
        "fay",
        {"password": "$6$x"},
        setup="useradd -m fay",
        shown_by=password("fay"),
        irreversible="password hash",
        label="password",
    ),
    Example(
        "user.absent", "gil", {"purge": True}, setup="useradd -m gil", shown_by=account("gil"), irreversible="its home"
    ),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)


def test_drift_in_accounts_is_repaired_unless_that_would_destroy(root):
    root.configure(drift="repair")
    root.apply("watched: {group.present: [members: [daemon]]}\nintruder: user.absent")
    root.sh("gpasswd -d daemon watched; useradd intruder")
    findings = {each["name"]: each for each in root.call("drift.repair")}
    root.call("drift.forget", "*")
    root.configure(drift=None)
    assert findings["watched"]["repaired"] and root.sh("getent group watched").strip().endswith(":daemon")
    assert "could not be undone" in findings["intruder"]["reason"] and root.succeeds("id intruder")
