"""Debian's builds of dnf, zypper and pacman, each on a local repository."""

import contextlib
from functools import cache

import pytest

from natron.errors import NatronError
from tests.support.chroot import DEBIAN_13, TESTING, DebianRoot
from tests.support.packages import RPMS, build_pacman_package, build_rpms

pytestmark = pytest.mark.system

TOOLS = ("dnf", "zypper", "rpm", "createrepo-c", "pacman-package-manager")
BUILDS = [("tool", "1.0"), ("tool", "2.0"), ("other", "1.0"), ("loose", "1.0"), ("base", "1.0")]
# Debian ships vercmp with the build tools. It is this one call to pacman's library.
VERCMP = """
    #!{python} -S
    import ctypes, glob, os, sys
    print(ctypes.CDLL(glob.glob("/usr/lib/*/libalpm.so.*")[0]).alpm_pkg_vercmp(*map(os.fsencode, sys.argv[1:])))
"""
HOLD_LOCK = """
    import fcntl, os, time
    told, tell = os.pipe()
    if child := os.fork():
        os.read(told, 1)
        print(child)
    else:
        fcntl.lockf(file := open("/var/lib/dnf/system-repo.lock", "w"), fcntl.LOCK_EX)
        os.write(tell, b"x")
        os.closerange(0, 3)
        time.sleep(300)
"""
PACMAN_CONF = """
    [options]
    SigLevel = Never
    [site]
    Server = file:///srv/pacman
"""


@pytest.fixture(scope="module")
def stocked():
    """Gives the root of a release, which the tests of its several tools share."""
    with contextlib.ExitStack() as roots:
        yield cache(lambda release, tools: stock(roots.enter_context(DebianRoot(*tools, release=release))))


def stock(root):
    build_rpms(root, BUILDS, requires={"other": "base"})
    root.sh(f"""
        mkdir -p /sandbox/states /etc/rpm /etc/dnf/vars /var/lib/pacman
        mv {RPMS}/noarch/loose-* /sandbox/states/loose.rpm
        createrepo_c {RPMS}
        echo 9 > /etc/dnf/vars/releasever
        echo '%_dbpath /var/lib/rpm' > /etc/rpm/macros
        echo '%_pkgverify_level digest' >> /etc/rpm/macros
        rpm -i {RPMS}/noarch/base-*  # zypper cannot read an empty database.
    """)
    for name, version in BUILDS:
        build_pacman_package(root, name, version)
    root.sh("cd /srv/pacman; mv loose-* /sandbox/states/loose.pkg; tar -czf site.db -C /tmp/db tool-2.0-1 other-1.0-1")
    root.write("/etc/pacman.conf", PACMAN_CONF)
    root.write("/usr/bin/vercmp", VERCMP.format(python=root.python), 0o755)
    return root


def has(name, version):
    return f"grep -x {version} /opt/{name}"


class Contract:
    release, tools = None, TOOLS
    provider: str
    suffix: str
    downgrade: str
    unknown: str
    """The tool's words for an unknown package."""

    @pytest.fixture(scope="class")
    @classmethod
    def root(cls, stocked):
        root = stocked(cls.release, cls.tools)
        root.configure(providers={"pkg": cls.provider})
        cls.prepare(root)
        yield root
        root.call("pkg.remove", pkgs=["tool", "other", "loose"])

    @staticmethod
    def prepare(root):
        root.call("pkg.refresh_db")

    def test_a_package_has_a_full_life(self, root):
        result = root.check_life_cycle(
            ("pkg.latest", "tool"), holds=has("tool", "2.0"), drift=self.downgrade, absent=("pkg.purged", "tool")
        )
        assert result["changes"] == {"tool": {"old": "", "new": "2.0-1"}}

    def test_a_package_comes_from_a_file(self, root):
        sources = [{"loose": f"salt://loose{self.suffix}"}]
        root.check_converges(
            ("pkg.installed", "x", {"sources": sources, "skip_verify": True}), holds=has("loose", "1.0")
        )

    def test_an_unknown_package_fails_alone(self, root):
        results = root.apply("other: {pkg.installed: []}\nnonesuch: {pkg.installed: []}")
        assert results["other"]["changes"] == {"other": {"old": "", "new": "1.0-1"}}
        assert results["nonesuch"]["result"] is False and self.unknown in results["nonesuch"]["comment"]

    def test_daily_functions(self, root):
        root.sh(self.downgrade)
        assert root.call("pkg.list_upgrades", refresh=False) == {"tool": "2.0-1"}
        assert (
            root.call("pkg.owner", "/opt/tool") == "tool" and "/opt/tool" in root.call("pkg.file_list", "tool")["files"]
        )
        assert root.call("pkg.upgrade", refresh=False) == {"tool": {"old": "1.0-1", "new": "2.0-1"}}
        assert root.call("pkg.version_cmp", "1.10-1", "1.9-1") == 1


class RpmContract(Contract):
    suffix = ".rpm"
    downgrade = f"rpm -U --oldpackage {RPMS}/noarch/tool-1.0-1.noarch.rpm"
    listed: str
    """A shell test of whether the tool knows the repository `second`."""

    @staticmethod
    def prepare(root):
        assert root.state("pkgrepo.managed", "site", baseurl=f"file://{RPMS}", gpgcheck=False)["result"]

    def test_a_version_is_pinned_without_its_release(self, root):
        pinned = ("pkg.installed", "tool", {"version": "1.0", "fromrepo": "site", "refresh": False})
        root.check_converges(pinned, holds=has("tool", "1.0"))

    def test_a_needed_package_is_not_removed_alone(self, root):
        root.sh(f"rpm -U --replacepkgs {RPMS}/noarch/other-*")
        with pytest.raises(NatronError, match=r"would also remove other$"):
            root.call("pkg.remove", "base", alone=True)

    def test_a_package_is_downloaded_from_a_server(self, root):
        root.sh(f"""
            probe="import urllib.request as web; web.urlopen('http://127.0.0.1:8000')"
            {root.python} -c "$probe" 2>/dev/null && exit
            {root.python} -m http.server -d {RPMS} -b 127.0.0.1 8000 >/dev/null 2>&1 &
            until {root.python} -c "$probe" 2>/dev/null; do sleep 0.05; done
        """)
        assert root.state("pkgrepo.managed", "far", baseurl="http://127.0.0.1:8000", gpgcheck=False)["result"]
        wanted = {"version": "2.0", "fromrepo": "far"}
        before, first = root.call("pkg.version", "tool"), root.state("pkg.downloaded", "tool", **wanted)
        assert (first["result"], first["changes"]) == (True, {"tool": {"old": "", "new": "2.0-1"}}), first
        assert root.state("pkg.downloaded", "tool", **wanted)["changes"] == {}
        assert root.call("pkg.version", "tool") == before
        assert root.state("pkgrepo.absent", "far")["result"]

    def test_a_repository_has_a_full_life(self, root):
        settings = {"humanname": "The second", "baseurl": f"file://{RPMS}/", "enabled": True, "comments": ["ours"]}
        settings |= {"gpgcheck": 0, "gpgkey": "file:///etc/key", "repo_gpgcheck": 0, "pkg_gpgcheck": 0, "priority": 10}
        settings |= {"sslverify": 1, "sslcacert": "/etc/ca.pem", "metadata_expire": 300, "enabled_metadata": 1}
        settings |= {"failovermethod": "priority", "autorefresh": 1, "type": "rpm-md", "gpgautoimport": True}
        root.check_life_cycle(
            ("pkgrepo.managed", "second", settings),
            holds=self.listed,
            drift="sed -i s/enabled=1/enabled=0/ $(find /etc -name second.repo)",
            absent=("pkgrepo.absent", "second"),
        )


class TestDnf(RpmContract):
    provider = "dnf"
    unknown = "Unable to find a match: nonesuch"
    listed = "dnf repolist | grep 'The second'"

    def test_a_copr_project_is_a_repository(self, root):
        listed = self.listed.replace("The second", "copr:copr.fedorainfracloud.org:group_shop:tools")
        root.write("/sandbox/conf/grains", "{os: Fedora, os_family: RedHat}")
        try:
            project = ("tools", {"copr": "@shop/tools"})
            root.check_life_cycle(("pkgrepo.managed", *project), holds=listed, absent=("pkgrepo.absent", *project))
        finally:
            root.sh("rm -f /sandbox/conf/grains /etc/yum.repos.d/_copr*")

    def test_a_disabled_repository_offers_nothing(self, root):
        result = root.state("pkg.installed", "tool", version="2.0", disablerepo="site", refresh=False)
        assert result["result"] is False and "no enabled repositories" in result["comment"]


class TestZypper(RpmContract):
    provider = "zypper"
    unknown = "No provider of 'nonesuch' found"
    listed = "zypper repos -E | grep 'The second'"

    def test_a_hold_is_a_lock(self, root):
        root.check_life_cycle(("pkg.held", "tool"), holds="zypper locks | grep tool", absent=("pkg.unheld", "tool"))


class TestPacman(Contract):
    provider = "pacman"
    suffix = ".pkg"
    downgrade = "pacman -U --noconfirm /srv/pacman/tool-1.0-1-any.pkg.tar"
    unknown = "target not found: nonesuch"

    def test_a_held_lock_is_waited_for_up_to_the_limit(self, root):
        root.configure(pkg_lock_timeout=0.1)
        root.sh("touch /var/lib/pacman/db.lck")
        result = root.state("pkg.removed", "tool")
        root.sh("rm /var/lib/pacman/db.lck")
        assert result["result"] is False and "still locked after 0.1 seconds" in result["comment"]


@pytest.mark.platforms
class NewerRpm:
    release = DEBIAN_13

    def test_priority_outranks_a_higher_version(self, root):
        first = f"{RPMS}-first"  # Not in a watched folder: zypper touches the index of a local repository.
        root.sh(f"rpm -e tool || true; mkdir -p {first}; cp {RPMS}/noarch/tool-1.0* {first}; createrepo_c {first}")
        assert root.state("pkgrepo.managed", "first", baseurl=f"file://{first}", gpgcheck=False, priority=5)["result"]
        root.check_converges(("pkg.latest", "tool"), holds=has("tool", "1.0"))
        assert root.state("pkg.uptodate", "all", test=True)["result"] is True
        root.check_converges(("pkg.installed", "tool", {"version": ">1.0"}), holds=has("tool", "2.0"))
        assert root.state("pkgrepo.absent", "first")["result"]

    def test_a_dry_run_shows_the_dependants_that_go_too(self, root):
        root.sh(f"rpm -U --replacepkgs {RPMS}/noarch/other-*")
        assert root.state("pkg.removed", "base", test=True)["changes"].keys() == {"base", "other"}

    def test_changing_one_setting_does_not_enable_a_repository(self, root):
        root.call("pkg.mod_repo", "spare", baseurl=f"file://{RPMS}", enabled=False)
        assert root.call("pkg.mod_repo", "spare", priority=7)["spare"]["enabled"] == "0"
        with pytest.raises(NatronError, match="Did you mean 'gpgcheck'"):
            root.call("pkg.mod_repo", "spare", gpgchek=1)
        root.call("pkg.del_repo", "spare")


class TestNewerDnf(NewerRpm, TestDnf):
    def test_excludes_are_lifted(self, root):
        root.sh("rpm -e tool || true")
        root.call("pkg.mod_repo", "site", exclude="tool")
        assert root.state("pkg.installed", "tool")["result"] is False
        assert root.state("pkg.installed", "tool", disableexcludes="all")["result"] is True
        root.call("pkg.mod_repo", "site", exclude="")


class TestDnf5(TestNewerDnf):
    release, tools = TESTING, ("dnf5", "rpm", "createrepo-c")
    unknown = "No match for argument: nonesuch"
    listed = "dnf5 repolist | grep 'The second'"

    @staticmethod
    def prepare(root):
        root.sh("echo plugins=False >> /etc/dnf/dnf.conf")  # One of Debian's offers whatever was once installed.
        RpmContract.prepare(root)

    def test_a_disabled_repository_offers_nothing(self, root):
        root.sh("rpm -e tool || true")
        result = root.state("pkg.installed", "tool", version="2.0", disablerepo="site", refresh=False)
        assert result["result"] is False and not root.succeeds("rpm -q tool")

    def test_a_hold_is_a_version_lock(self, root):
        root.call("pkg.install", "tool")
        held = "dnf5 versionlock list | grep tool"
        root.check_life_cycle(("pkg.held", "tool"), holds=held, absent=("pkg.unheld", "tool"))

    @pytest.mark.parametrize("folder", ["/etc/dnf", "/usr/share/dnf5"])
    @pytest.mark.parametrize("section", ["site", "s*"])
    def test_an_override_is_what_counts(self, root, folder, section):
        root.write(f"{folder}/repos.override.d/50-off.repo", f"[{section}]\nenabled=0\n")
        assert root.call("pkg.get_repo", "site")["enabled"] == "0"
        root.check_converges(("pkgrepo.managed", "site"), holds="dnf5 repolist | grep site")
        root.sh("rm -rf /etc/dnf/repos.override.d/* /usr/share/dnf5/repos.override.d/*")

    def test_repositories_are_found_in_every_folder(self, root):
        for folder, name in (("/etc/distro.repos.d", "distro"), ("/usr/share/dnf5/repos.d", "vendor")):
            root.write(f"{folder}/a.repo", f"[{name}]\nbaseurl=file://{RPMS}\n")
        root.check_converges(("pkgrepo.absent", "distro"), holds="dnf5 repolist | grep distro", after=False)
        assert "belongs to a package" in root.state("pkgrepo.absent", "vendor")["comment"]
        off = ("pkgrepo.managed", "vendor", {"enabled": False})
        root.check_converges(off, holds="dnf5 repolist | grep vendor", after=False)
        assert "enabled" not in root.read("/usr/share/dnf5/repos.d/a.repo")

    def test_a_held_lock_is_waited_for_up_to_the_limit(self, root):
        root.write("/tmp/hold.py", HOLD_LOCK)
        holder = root.sh(f"{root.python} /tmp/hold.py")
        root.configure(pkg_lock_timeout=0.1)
        result = root.state("pkg.latest", "tool")
        root.sh(f"kill {holder}")
        root.configure(pkg_lock_timeout=300)
        assert result["result"] is False and "still locked after 0.1 seconds" in result["comment"]


class TestNewerZypper(NewerRpm, TestZypper):
    def test_a_broken_repository_does_not_fail_the_others(self, root):
        root.sh("rpm -e tool || true")
        root.call("pkg.refresh_db")
        root.call("pkg.mod_repo", "broken", baseurl="file:///nowhere", gpgcheck=False)
        assert root.call("pkg.latest_version", "tool", refresh=False) == "2.0-1"
        assert root.state("pkg.installed", "tool", refresh=False)["result"] is True
        root.call("pkg.del_repo", "broken")


@pytest.mark.platforms
class TestNewerPacman(TestPacman):
    release = DEBIAN_13

    def test_there_is_no_partial_upgrade(self, root):
        root.sh(f"{self.downgrade}; pacman -R --noconfirm other || true")
        root.sh("cd /srv/pacman; tar -czf site.db -C /tmp/db tool-1.0-1 other-1.0-1; pacman -Syy")
        root.sh("cd /srv/pacman; tar -czf site.db -C /tmp/db tool-2.0-1 other-1.0-1; touch -d tomorrow site.db")
        root.check_life_cycle(("pkg.installed", "other"), holds=has("other", "1.0"), absent=("pkg.removed", "other"))
        assert not root.succeeds("pacman -Qu"), "the lists were refreshed unasked"
        assert "whole system" in root.state("pkg.installed", "other", refresh=True, test=True)["comment"]
        assert root.state("pkg.installed", "other", refresh=True)["changes"].keys() == {"other", "tool"}
        build_pacman_package(root, "other", "0.5")
        root.sh(f"{self.downgrade} /srv/pacman/other-0.5*")
        assert "partial upgrade" in root.state("pkg.latest", "tool", refresh=False)["comment"]
        assert root.state("pkg.latest", "tool", refresh=False, sysupgrade=False)["changes"].keys() == {"tool"}
