"""Groups of packages, on Debian's builds of dnf and pacman."""

import pytest

from natron.errors import NatronError
from tests.support.chroot import TESTING, DebianRoot
from tests.support.contract import Example, check_contract
from tests.support.packages import RPMS, build_pacman_package, build_rpms

pytestmark = pytest.mark.system

TOOLS = ("dnf", "zypper", "rpm", "createrepo-c", "pacman-package-manager")
COMPS = """
    <?xml version="1.0" encoding="UTF-8"?>
    <comps>
      <group><id>tools</id><name>Build Tools (C)</name><description>For building: all of it.</description>
        <uservisible>true</uservisible><packagelist>
          <packagereq type="mandatory">must</packagereq><packagereq type="default">usual</packagereq>
          <packagereq type="default">elsewhere</packagereq><packagereq type="optional">maybe</packagereq>
      </packagelist></group>
      <group><id>extras</id><name>Extras</name><description>Hidden.</description><uservisible>false</uservisible>
        <packagelist><packagereq type="mandatory">extra</packagereq></packagelist></group>
      <environment><id>desk</id><name>Desk</name><description>A whole desk.</description>
        <grouplist><groupid>tools</groupid></grouplist><optionlist><groupid>extras</groupid></optionlist>
      </environment>
    </comps>
"""
PRESENT = "ls /opt"


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((None, TOOLS), id="dnf4", marks=pytest.mark.platforms),
        pytest.param((TESTING, ("dnf5", "rpm", "createrepo-c")), id="dnf5", marks=pytest.mark.platforms),
    ],
)
def root(request):
    release, tools = request.param
    with DebianRoot(*tools, release=release) as root:
        build_rpms(root, [(name, "1.0") for name in ("must", "usual", "maybe", "extra")], requires={})
        root.write("/tmp/comps.xml", COMPS)
        root.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n%_pkgverify_level digest\n")
        root.write("/etc/dnf/vars/releasever", "9\n")
        root.write("/etc/dnf/dnf.conf", "[main]\nplugins=False\n")
        root.write("/etc/yum.repos.d/site.repo", f"[site]\nname=site\nbaseurl=file://{RPMS}\ngpgcheck=0\n")
        root.sh(f"createrepo_c -g /tmp/comps.xml {RPMS}")
        root.configure(providers={"pkg": "dnf"})
        yield root


def test_groups_and_environments_are_described(root):
    listed = root.call("pkg.group_list")
    assert (listed["available"], listed["available environments"]) == (["Build Tools (C)", "Extras"], ["Desk"])
    assert root.call("pkg.group_info", "build tools (c)") == {
        "mandatory": ["must"],
        "default": ["elsewhere", "usual"],
        "optional": ["maybe"],
        "conditional": [],
        "type": "package group",
        "group": "Build Tools (C)",
        "id": "tools",
        "description": "For building: all of it.",
    }
    difference = root.call("pkg.group_diff", "desk")
    assert difference["mandatory"] == {"installed": [], "not installed": ["must"]}
    assert difference["optional"]["not installed"] == ["extra", "maybe"]


def test_a_group_is_installed_without_what_is_skipped_or_not_on_offer(root):
    assert "cannot be skipped: must" in root.failure("pkg.group_installed", "tools", skip=["must"])
    first = root.state("pkg.group_installed", "Desk", skip=["usual"], include=["maybe"])
    assert (first["result"], root.sh(PRESENT).split()) == (True, ["maybe", "must"])
    assert first["warnings"] == ["No repository offers these packages of the group: elsewhere"]
    assert root.call("pkg.group_install", "tools,extras").keys() == {"usual", "extra"}
    assert root.state("pkg.group_installed", "tools")["comment"] == "Group 'tools' is already installed"


@pytest.mark.platforms
def test_a_group_of_pacman_keeps_the_contract():
    with DebianRoot(*TOOLS) as root:
        for name in ("one", "two"):
            build_pacman_package(root, name, "1.0")
            root.sh(f"printf '%s\\n' %GROUPS% pair '' >> /tmp/db/{name}-1.0-1/desc")
        root.sh("mkdir -p /var/lib/pacman; cd /tmp/db; tar -czf /srv/pacman/site.db *")
        root.write("/etc/pacman.conf", "[options]\nSigLevel = Never\n[site]\nServer = file:///srv/pacman\n")
        root.configure(providers={"pkg": "pacman"})
        assert root.call("pkg.group_info", "pair")["default"] == ["one", "two"]
        check_contract(root, Example("pkg.group_installed", "pair", {"refresh": False}, shown_by="pacman -Q || true"))
        root.call("pkg.install", "one")
        assert root.call("pkg.group_list") == {"installed": [], "partially_installed": ["pair"], "available": []}
        assert "Group 'trio' not found" in root.failure("pkg.group_installed", "trio")
        root.configure(providers={"pkg": "apt"})
        with pytest.raises(NatronError, match="cannot manage groups of packages with apt"):
            root.call("pkg.group_list")
