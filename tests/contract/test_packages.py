import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples
from tests.support.packages import DEBS, build_deb, index_debs

pytestmark = pytest.mark.system

LISTED = "dpkg -l 'my-*' | grep '^.i' | tr -s ' ' || true"
SOURCES = "grep -r . /etc/apt/sources.list.d || true"
LIST = "/etc/apt/sources.list.d/more.list"
ANSWERS = "grep -A2 'Name: my/' /var/cache/debconf/config.dat || true"


def package(function, name, arguments=None, install="", **more):
    setup = f"dpkg -i {' '.join(f'{DEBS}/my-{each}_1.0.deb' for each in install.split())}" if install else ""
    return Example(function, f"my-{name}", arguments or {}, **{"setup": setup, "shown_by": LISTED, **more})


EXAMPLES = [
    package("pkg.installed", "a"),
    package("pkg.installed", "virtual", label="provided"),
    package("pkg.installed", "rival", install="a", irreversible="took the place of my-a", label="conflicting"),
    package("pkg.latest", "b", install="b", irreversible="old version"),
    package("pkg.uptodate", "all", install="g", irreversible="old version"),
    package("pkg.removed", "c", install="c needy"),
    package("pkg.purged", "d", install="d", irreversible="config files"),
    package("pkg.held", "e", install="e"),
    package("pkg.unheld", "f", setup=f"dpkg -i {DEBS}/my-f_1.0.deb; apt-mark hold my-f"),
    package("pkg.downloaded", "d", shown_by="ls /var/cache/apt/archives", irreversible="cache"),
    Example("pkgrepo.managed", "deb http://a.example one main", {"file": LIST, "refresh": False}, shown_by=SOURCES),
    Example(
        "pkgrepo.absent",
        "deb http://a.example one main",
        {"refresh": False},
        setup=f"echo deb http://a.example one main extra > {LIST}",
        shown_by=SOURCES,
    ),
    Example(
        "debconf.set",
        "my",
        {"data": {"my/colour": {"type": "string", "value": "red"}}},
        setup="echo my my/colour string blue | debconf-set-selections",
        shown_by=ANSWERS,
    ),
    Example(
        "debconf.set_file",
        "my",
        {"source": "/srv/answers"},
        setup="echo my my/size string large > /srv/answers",
        shown_by=ANSWERS,
        irreversible="keeps a question",
    ),
]
CANNOT_RUN = {"pkg.group_installed": "apt has no groups, so tests/builtin/pkg/test_groups.py checks it on pacman"}


@pytest.fixture(scope="module")
def root():
    fields = {"needy": "Depends: my-c\n", "rival": "Conflicts: my-a\n", "provider": "Provides: my-virtual\n"}
    with DebianRoot() as root:
        for name in (*"abcdefg", *fields):
            build_deb(root, f"my-{name}", "1.0", fields=fields.get(name, ""))
        for name in "bg":
            build_deb(root, f"my-{name}", "2.0")
        index_debs(root)
        root.write("/etc/apt/sources.list", f"deb [trusted=yes] copy:{DEBS} ./\n")
        root.sh("apt-get update")
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
