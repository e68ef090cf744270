"""Signed repositories on dnf and zypper, and dnf's holds. Too slow for CI: `pytest tests/by_hand/signed_rpms.py`."""

import re

import pytest

from tests.support.chroot import DebianRoot
from tests.support.packages import RPMS, build_rpms

pytestmark = [pytest.mark.system, pytest.mark.timeout(900)]

SETTINGS = {"baseurl": f"file://{RPMS}", "gpgcheck": 1, "gpgkey": "file:///srv/key.asc", "gpgautoimport": True}


@pytest.fixture(params=[("dnf", "dnf-plugins-core"), ("zypper",)], ids=lambda tools: tools[0])
def root(request):
    with DebianRoot(*request.param, "rpm", "createrepo-c") as root:
        root.configure(providers={"pkg": request.param[0]})
        build_rpms(root, [("tool", "1.0"), ("tool", "2.0"), ("unsigned", "1.0"), ("base", "1.0")], requires={})
        root.sh(f"""
            mkdir -p /etc/rpm /etc/dnf/vars /etc/dnf/plugins
            echo 9 > /etc/dnf/vars/releasever
            echo '%_dbpath /var/lib/rpm' > /etc/rpm/macros
            # Debian bundles a plugin that adds a repository of its own, with no key.
            printf '[main]\\nenabled=0\\n' > /etc/dnf/plugins/local.conf
            rpm -i {RPMS}/noarch/base-*
            gpg --batch --passphrase '' --quick-generate-key tests@example.org rsa2048 sign never
            gpg --armor --export > /srv/key.asc
            rpmsign --addsign -D '_gpg_name tests@example.org' -D '__gpg /usr/bin/gpg' {RPMS}/noarch/tool-*
            createrepo_c {RPMS}
            gpg --armor --detach-sign {RPMS}/repodata/repomd.xml
        """)
        yield root


def test_signatures_are_checked_and_holds_kept(root):
    added = root.state("pkgrepo.managed", "site", pkg_gpgcheck=1, **SETTINGS)
    assert added["result"], added
    root.check_converges(("pkg.installed", "tool", {"version": "1.0", "hold": True}), holds="grep 1.0 /opt/tool")
    assert root.call("pkg.list_holds") == ["tool"] and root.call("pkg.upgrade") == {}
    root.check_converges(("pkg.installed", "tool", {"version": "2.0", "hold": True}), holds="grep 2.0 /opt/tool")
    assert root.call("pkg.list_holds") == ["tool"]
    refused = root.state("pkg.installed", "unsigned")
    assert refused["result"] is False and re.search("is (not |un)signed", refused["comment"])
    root.check_converges(("pkg.installed", "unsigned", {"skip_verify": True}), holds="ls /opt/unsigned")
