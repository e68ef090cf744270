"""Packages, services and accounts of another system. Nothing of this one may change meanwhile."""

from dataclasses import replace

import pytest

from natron.errors import NatronError
from tests.support.contract import Example, check_contract
from tests.support.images import IMAGE, INSIDE, root_with_image
from tests.support.packages import DEBS, RPMS, build_deb, build_rpms, index_debs

pytestmark = pytest.mark.system

UNIT = "[Service]\nExecStart=true\n[Install]\nWantedBy=default.target\n"
DAEMON = """
    #!/bin/sh
    ### BEGIN INIT INFO
    # Provides: old
    # Default-Start: 2
    # Default-Stop: 0
    ### END INIT INFO
"""
ACCOUNTS = f"cd {IMAGE}/etc; cat passwd group"
DEBS_THERE = f"{INSIDE} dpkg -l 'my-*' | grep '^.i' | tr -s ' ' || true"
LINKS = f"find {IMAGE}/etc/systemd/system -type l"
HASH = "$6$salt$" + "x" * 86
IN_AN_IMAGE = [
    Example("pkg.installed", "my-a", shown_by=DEBS_THERE),
    Example("group.present", "ops", {"gid": 4000, "members": ["daemon"]}, shown_by=ACCOUNTS),
    Example("user.present", "ann", {"groups": ["users"], "password": HASH, "maxdays": 9}, shown_by=ACCOUNTS),
    Example("service.running", "demo", {"enable": True}, shown_by=LINKS),
]
MORE_IN_AN_IMAGE = [
    Example("pkg.installed", "x", {"sources": [{"my-loose": "/srv/my-loose_1.0.deb"}]}, shown_by=DEBS_THERE),
    Example("pkg.removed", "my-b", setup=f"{INSIDE} dpkg -i {DEBS}/my-b_1.0.deb", shown_by=DEBS_THERE),
    Example("pkg.held", "my-c", setup=f"{INSIDE} dpkg -i {DEBS}/my-c_1.0.deb", shown_by=DEBS_THERE),
    Example("group.present", "staff", {"gid": 4001, "addusers": ["bin"]}, shown_by=ACCOUNTS),
    Example("group.absent", "tape", shown_by=f"{ACCOUNTS} | sort"),
    Example("user.present", "games", {"shell": "/bin/sh", "home": "/srv/games"}, shown_by=ACCOUNTS),
    Example("user.absent", "news", shown_by=ACCOUNTS, irreversible="not kept"),
    Example("service.masked", "demo", shown_by=LINKS),
]


def aimed(examples, *kinds, marks=()):
    return [
        pytest.param(
            replace(each, arguments={**each.arguments, kind: IMAGE}), id=f"{each.function}-{kind}", marks=marks
        )
        for each in examples
        for kind in kinds
    ]


@pytest.fixture(scope="module")
def root():
    with root_with_image("systemd") as root:
        for name in "abc":
            build_deb(root, f"my-{name}", "1.0")
        index_debs(root)
        build_deb(root, "my-loose", "1.0", folder="/srv")
        root.write(f"{IMAGE}/etc/apt/sources.list", f"deb [trusted=yes] copy:{DEBS} ./\n")
        root.write(f"{IMAGE}/lib/systemd/system/demo.service", UNIT)
        root.sh(f"mv {DEBS} {IMAGE}/srv; rm {IMAGE}/etc/apt/sources.list.d/*; {INSIDE} apt-get update")
        yield root


@pytest.mark.parametrize(
    "example",
    [
        *aimed(IN_AN_IMAGE, "root"),
        *aimed(IN_AN_IMAGE, "chroot", marks=pytest.mark.platforms),
        *aimed(MORE_IN_AN_IMAGE, "root", marks=pytest.mark.platforms),
    ],
)
def test_the_contract(root, example):
    with root.unaltered():
        check_contract(root, example)


def test_a_dry_run_keeps_namesakes_apart(root):
    states = {"pkg.installed": "my-a", "user.present": "twin", "group.present": "twins"}
    sls = "".join(
        f"{function}-{label}: {{{function}: [name: {name}{place}]}}\n"
        for function, name in states.items()
        for label, place in (("there", f", root: {IMAGE}"), ("here", ""), ("again", f", chroot: {IMAGE}/"))
    )
    results = root.apply(sls, test=True)
    assert {key for key, result in results.items() if result["result"]} == {f"{each}-again" for each in states}


def test_the_newest_package_is_watched_in_its_place(root):
    root.configure(drift="report")
    with root.unaltered():
        assert root.state("pkg.latest", "my-a", chroot=IMAGE)["changes"] == {"my-a": {"old": "", "new": "1.0"}}
    assert root.call("drift.status") == []
    root.sh(f"{INSIDE} dpkg --purge my-a")
    assert [(each["kind"], each["name"]) for each in root.call("drift.status")] == [(f"{IMAGE}: package", "my-a")]
    root.configure(drift=None)


def test_functions_take_a_root_in_salts_position(root):
    with root.unaltered():
        assert root.call("group.add", "crew", 4100, False, IMAGE) and root.call("user.add", "bob", root=IMAGE)
        assert root.call("group.adduser", "crew", "bob", IMAGE) and root.call("user.chshell", "bob", "/bin/x", IMAGE)
        assert root.call("shadow.set_password", "bob", HASH, False, IMAGE)
        assert root.call("shadow.lock_password", "bob", IMAGE)
        assert root.call("shadow.info", "bob", IMAGE)["passwd"] == f"!{HASH}"
        info = root.call("user.info", "bob", IMAGE)
        assert (info["groups"], info["shell"], root.call("user.info", "bob")) == (["bob", "crew"], "/bin/x", {})
        assert info in root.call("user.getent", False, IMAGE) and "bob" in root.call("user.list_users", IMAGE)
        assert "demo" in root.call("service.get_disabled", IMAGE) and "demo" not in root.call("service.get_all")
        assert root.call("user.delete", "bob", True, False, IMAGE) and not root.succeeds(f"test -e {IMAGE}/home/bob")


def test_a_home_is_reached_through_the_links_of_its_own_system(root):
    root.sh(f"mkdir -p /srv/homes/cat {IMAGE}/srv/homes; ln -s /srv/homes {IMAGE}/homes; {INSIDE} useradd -M cat")
    with root.unaltered():
        assert root.state("user.present", "cat", home="/homes/cat", root=IMAGE)["result"]
        assert root.sh(f"{INSIDE} stat -c %U /srv/homes/cat") == "cat"
        assert root.state("user.present", "cat", home="/homes/a/cat", persist_home=True, root=IMAGE)["result"]
        assert root.state("user.absent", "cat", purge=True, root=IMAGE)["result"]
    assert root.sh(f"find {IMAGE}/srv/homes -mindepth 1") == f"{IMAGE}/srv/homes/a"


def test_an_alias_is_a_link_within_its_own_system(root):
    root.write(f"{IMAGE}/lib/systemd/system/real.service", f"{UNIT}Alias=nick.service\n")
    with root.unaltered():
        assert root.call("service.enable", "real", root=IMAGE)
        assert root.state("service.disabled", "nick", root=IMAGE)["changes"] == {"nick": True}
        assert root.call("service.disabled", "real", IMAGE)


def test_an_init_script_is_enabled_in_a_chroot(root):
    root.write(f"{IMAGE}/etc/init.d/old", DAEMON, 0o755)
    root.configure(providers={"service": "sysvinit"})
    try:
        with root.unaltered():
            root.check_converges(("service.enabled", "old", {"chroot": IMAGE}), holds=f"ls {IMAGE}/etc/rc2.d/S*old")
        assert "'root' cannot be used with sysvinit" in root.failure("service.enabled", "old", root=IMAGE)
    finally:
        root.configure(providers={})


@pytest.mark.parametrize(
    ("function", "arguments", "reason"),
    [
        ("pkg.installed", {"jail": "www"}, "needs FreeBSD"),
        ("pkg.installed", {"root": IMAGE, "chroot": IMAGE}, "Only one of"),
        ("pkg.installed", {"root": IMAGE, "debconf": "salt://answers"}, "cannot be used with debconf"),
        ("pkg.removed", {"chroot": "/srv"}, "dpkg-query is not installed in /srv"),
        ("pkg.removed", {"jial": "www"}, "Did you mean 'jail'"),
        ("user.absent", {"chrot": IMAGE}, "Did you mean 'chroot'"),
        ("pkgrepo.managed", {"root": IMAGE}, "cannot be used with apt's repositories"),
        ("user.absent", {"root": "/nonesuch"}, "/nonesuch is not a folder"),
        ("user.absent", {"root": "/srv"}, "Cannot read /srv/etc/passwd"),
        ("group.absent", {"root": "mnt/image"}, "must be an absolute path"),
        ("service.masked", {"root": IMAGE, "runtime": True}, "until the next boot"),
    ],
)
def test_what_cannot_be_honoured_is_refused(root, function, arguments, reason):
    assert reason in root.failure(function, "daemon", **arguments)


def test_nothing_is_started_in_a_root(root):
    with pytest.raises(NatronError, match=f"no service manager runs in {IMAGE}"):
        root.call("service.start", "demo", root=IMAGE)
    assert root.call("service.status", "demo", "python", root=IMAGE) is False


@pytest.fixture(scope="module")
def rpm_root():
    with root_with_image("dnf", "zypper", "rpm", "createrepo-c", "pacman-package-manager") as root:
        build_rpms(root, [("tool", "1.0"), ("base", "1.0"), ("loose", "1.0")], requires={})
        root.sh(f"""
            mv {RPMS}/noarch/loose-* /srv/loose.rpm; createrepo_c {RPMS}; cp -a {RPMS} {IMAGE}{RPMS}
            for top in / {IMAGE}; do
                mkdir -p $top/etc/rpm $top/etc/dnf/vars; echo 9 > $top/etc/dnf/vars/releasever
                printf '%s\\n' '%_dbpath /var/lib/rpm' '%_pkgverify_level digest' > $top/etc/rpm/macros
            done
            rpm -i {RPMS}/noarch/*; rpm --root {IMAGE} -i {RPMS}/noarch/base-*
        """)
        yield root


@pytest.mark.platforms
@pytest.mark.parametrize("kind", ["root", "chroot"])
@pytest.mark.parametrize("provider", ["dnf", "zypper"])
def test_rpms_go_to_the_other_system_although_this_one_has_them(rpm_root, provider, kind):
    root, there = rpm_root, {kind: IMAGE}
    root.configure(providers={"pkg": provider})
    with root.unaltered():
        assert root.state("pkgrepo.managed", "site", baseurl=f"file://{RPMS}", gpgcheck=False, **there)["changes"]
        assert ([*root.call("pkg.list_repos", **there)], root.call("pkg.list_repos")) == (["site"], {})
        assert root.state("pkg.installed", "tool", **there)["changes"] == {"tool": {"old": "", "new": "1.0-1"}}
        assert root.call("pkg.install", sources=[{"loose": "/srv/loose.rpm"}], skip_verify=True, **there)
        assert root.sh(f"cat {IMAGE}/opt/tool {IMAGE}/opt/loose") == "1.0\n1.0"
        assert root.call("pkg.owner", "/opt/loose", **there) == "loose"
        assert root.call("pkg.remove", pkgs=["tool", "loose"], **there).keys() == {"tool", "loose"}
        assert root.state("pkgrepo.absent", "site", **there)["changes"]
    assert root.sh(f"ls {IMAGE}/opt; rpm -q tool") == "base\ntool-1.0-1.noarch"
