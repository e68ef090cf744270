import pytest

from tests.support.chroot import DebianRoot

PACKAGES = ("cron", "git", "openssh-server", "openssh-client", "locales", "tzdata", "mount", "python3-venv", "ruby")


@pytest.fixture(scope="module")
def root():
    """One package layer serves every file here. The root has no tool that could reach the kernel's modules or clock."""
    with DebianRoot(*PACKAGES) as root:
        root.sh("useradd -m ann")
        yield root
