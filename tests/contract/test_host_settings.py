import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

ANSWER = "update-alternatives --query answer"
CHOOSE = "update-alternatives --set answer /bin/false"
AT_BOOT = "grep -r ^dummy /etc/modules* || true"

EXAMPLES = [
    Example(
        "alternatives.install", "answer", {"link": "/bin/answer", "path": "/bin/ls", "priority": 9}, shown_by=ANSWER
    ),
    Example("alternatives.set", "answer", {"path": "/bin/false"}, shown_by=ANSWER),
    Example("alternatives.auto", "answer", setup=CHOOSE, shown_by=ANSWER),
    Example("alternatives.remove", "answer", {"path": "/bin/false"}, setup=CHOOSE, shown_by=ANSWER),
    Example("locale.present", "de_DE@euro", shown_by="locale -a", irreversible="locale stays"),
    Example("locale.system", "C.UTF-8", shown_by="cat /etc/default/locale"),
    Example("timezone.system", "Asia/Tokyo", {"utc": False}, shown_by="date +%z; cat /etc/timezone; ls /etc"),
    Example("kmod.absent", "dummy", {"persist": True}, setup="echo dummy > /etc/modules", shown_by=AT_BOOT),
]
CANNOT_RUN = {"kmod.present": "It loads a module into the kernel, which the root shares with this machine"}


@pytest.fixture(scope="module")
def root():
    with DebianRoot("locales", "tzdata") as root:
        root.write("/usr/sbin/lsmod", "#!/bin/sh\necho Module Size Used by\n", 0o755)  # Never this kernel's modules.
        root.sh("""
            update-alternatives --install /bin/answer answer /bin/true 2
            update-alternatives --install /bin/answer answer /bin/false 1 --slave /bin/more-answer more /bin/cat
        """)
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
