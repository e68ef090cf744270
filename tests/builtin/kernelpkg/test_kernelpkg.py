"""Real apt, with empty packages that are named as Debian and Ubuntu name their kernels."""

import pytest

from natron.errors import NatronError
from tests.support.chroot import DebianRoot
from tests.support.packages import DEBS, build_deb, index_debs

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.mark.parametrize(
    ("flavour", "form"), [("amd64", "6.1.0-{}-amd64"), ("cloud-amd64", "6.12.{}+deb13-cloud-amd64")], ids=["12", "13"]
)
def test_a_kernel_is_installed_booted_and_cleaned_up(flavour, form):
    oldest, running, newest = map(form.format, (8, 9, 10))
    with DebianRoot() as root:
        other = form.format(11).replace(flavour, "rt-amd64")
        for release in (oldest, running, newest, other):
            build_deb(root, f"linux-image-{release}", "1")
        build_deb(root, f"linux-image-{flavour}", "2", fields=f"Depends: linux-image-{newest}\n")
        index_debs(root)
        root.write("/etc/apt/sources.list", f"deb [trusted=yes] file:{DEBS} ./\n")
        root.write("/usr/sbin/shutdown", '#!/bin/sh\necho "$@" >> /run/shutdowns\n', 0o755)
        root.sh(f"dpkg -i {' '.join(f'{DEBS}/linux-image-{each}_*' for each in (oldest, running, other))}")
        root.configure(grains={"kernelrelease": running})

        assert root.call("kernelpkg.active") == root.call("kernelpkg.latest_installed") == running
        assert root.call("kernelpkg.latest_available") == newest and root.call("kernelpkg.upgrade_available")
        assert root.state("kernelpkg.latest_active", "boot")["changes"] == {}
        root.apply("""
            new: kernelpkg.latest_installed
            boot: {kernelpkg.latest_wait: [at_time: 5, watch: [kernelpkg: new]]}
        """)
        assert root.read("/run/shutdowns") == "-r +5\n" and root.call("kernelpkg.needs_reboot")
        assert root.call("kernelpkg.list_installed") == [oldest, running, newest]
        assert root.state("kernelpkg.latest_active", "boot", test=True)["changes"]["kernel"]["new"] == newest
        assert root.call("kernelpkg.upgrade")["reboot_required"] and root.read("/run/shutdowns") == "-r +5\n"
        with pytest.raises(NatronError, match="is running"):
            root.call("kernelpkg.remove", running)
        assert root.call("kernelpkg.cleanup") == {"removed": [f"linux-image-{oldest}"]}
