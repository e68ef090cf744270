import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

ORIGIN = """
    git config --system user.name Test; git config --system user.email test@example.org
    git init -qb main /tmp/origin; cd /tmp/origin
    for n in 1 2; do echo $n > app; echo same > other; git add .; git commit -qm $n; git tag v$n; done; git branch dev
"""
NOTHING = "rm -rf /srv/app"
CLONED = f"{NOTHING}; git clone -q /tmp/origin /srv/app; cd /srv/app"
BEHIND = f"{CLONED}; git reset -q --hard v1; git tag -d v2; git tag own"
EDITED = f"{BEHIND}; echo mine > app; echo mine > other"
BARE = f"{NOTHING}; git clone -q --bare /tmp/origin /srv/app; git -C /srv/app update-ref refs/heads/main v1"
SHOWN = """
    cd /srv/app 2>/dev/null || exit 0; set +e
    ls -A | grep -v FETCH_HEAD
    git show-ref --heads --tags; git symbolic-ref -q HEAD; git rev-parse HEAD; git config --local -l
    cat app other; true
"""


def git(function, setup, label="", irreversible="", **arguments):
    arguments |= {"target": "/srv/app"}
    return Example(f"git.{function}", "/tmp/origin", arguments, setup, SHOWN, irreversible, label=label)


EXAMPLES = [
    git("latest", NOTHING),
    git("latest", BEHIND, "forward"),
    git("latest", EDITED, "reset", force_reset=True),
    git("latest", f"{BEHIND}; git remote set-url origin /tmp/old", "switch", rev="dev", branch="dev"),
    git("latest", f"{NOTHING}; mkdir /srv/app; touch /srv/app/old", "forced", "took the place", force_clone=True),
    git("latest", NOTHING, "new-bare", "pushed to", bare=True),
    git("latest", BARE, "bare", bare=True),
    git("cloned", f"{NOTHING}; mkdir /srv/app"),
    git("cloned", f"{BEHIND}; git branch dev origin/dev", "switch", branch="dev"),
    git("detached", NOTHING, rev="v1"),
    git("detached", EDITED, "moved", rev="dev", hard_reset=True),
    Example("git.present", "/srv/app", {}, NOTHING, SHOWN),
    Example("git.config_set", "a.b", {"value": "c", "global": True}, shown_by="git config -l"),
    Example("git.config_unset", "core.filemode", {"repo": "/srv/app"}, BEHIND, SHOWN),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot("git") as root:
        root.sh(ORIGIN)
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
