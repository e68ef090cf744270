"""Packages on real apt and dpkg."""

import pytest

from natron.errors import NatronError
from tests.support.chroot import RELEASES, DebianRoot
from tests.support.packages import DEBS, build_deb, index_debs

pytestmark = pytest.mark.system

PLAIN = (
    "one two three four five six seven eight nine ten eleven twelve suggested gone-a gone-b locked altered asked lib"
    " twice"
)
SPY = """
    #!/bin/sh
    printf '%s\\n' "$(basename "$0") $*" >> /tmp/commands
    exec "/usr/bin/$(basename "$0")" "$@"
"""


@pytest.fixture(scope="module", params=RELEASES)
def root(request):
    with DebianRoot(release=request.param) as root:
        for name in PLAIN.split():
            build_deb(root, name, "1.0")
        for name in ("tool", "pinned", "fresh", "held", "daily"):
            for version in ("1.0", "1.5", "2.0"):
                build_deb(root, name, version)
        build_deb(root, "epochal", "2:1.0-1")
        build_deb(root, "friendly", "1.0", fields="Recommends: suggested\n")
        build_deb(root, "needy", "1.0", fields="Depends: lib\n")
        build_deb(root, "mailer", "1.0", fields="Provides: some-mailer\n")
        build_deb(root, "rival", "1.0", fields="Conflicts: mailer\n")
        build_deb(root, "broken", "1.0", postinst="echo the disk is on fire >&2; exit 1")
        build_deb(root, "ported", "1.0")
        build_deb(root, "ported", "0.9", "/srv/other")
        index_debs(root)
        index_debs(root, "/srv/other", "other")
        root.write("/etc/apt/sources.list", f"deb [trusted=yes] file:{DEBS} ./\ndeb [trusted=yes] file:/srv/other ./\n")
        root.sh("apt-get update; mkdir /spy; mv /usr/bin/apt-get /usr/bin/dpkg-query /spy")
        for program in ("apt-get", "dpkg-query"):
            root.write(f"/usr/bin/{program}", SPY.replace("/usr/bin/", "/spy/"), 0o755)
        yield root


def has(name, version=""):
    return f"dpkg -s {name} | grep 'ok installed' && grep '{version}' /usr/share/{name}/version"


def commands(root, sls, pattern):
    root.write("/tmp/commands", "")
    results = root.apply(sls)
    return results, [line for line in root.read("/tmp/commands").splitlines() if pattern in line]


def test_a_package_has_a_full_life(root):
    result = root.check_life_cycle(
        ("pkg.installed", "tool"), holds=has("tool", "2.0"), drift="dpkg -r tool", absent=("pkg.removed", "tool")
    )
    assert result["changes"] == {"tool": {"old": "", "new": "2.0"}}
    purge = ("pkg.purged", "x", {"pkgs": ["tool"], "normalize": False})
    root.check_converges(purge, holds="test -e /etc/tool.conf", after=False)


def test_a_package_is_downloaded_and_not_installed(root):
    build_deb(root, "cached", "1:1.0", "/srv/far")
    build_deb(root, "cached", "1:2.0", "/srv/far")
    index_debs(root, "/srv/far", "far")
    root.write("/etc/apt/sources.list.d/far.list", "deb [trusted=yes] copy:/srv/far ./\n")
    holds = "ls /var/cache/apt/archives/cached_*{}_*.deb".format
    result = root.check_converges(("pkg.downloaded", "cached", {"version": "1.*"}), holds=holds("1.0"))
    assert result["changes"] == {"cached": {"old": "", "new": "1:1.0"}}
    assert root.state("pkg.downloaded", "cached")["changes"] == {}
    assert root.state("pkg.downloaded", "cached", version="latest")["changes"]["cached"]["new"] == "1:2.0"
    assert list(root.call("pkg.list_downloaded")["cached"]) == ["1:1.0", "1:2.0"]
    assert not root.succeeds("dpkg -s cached")
    assert "Unable to locate" in root.state("pkg.downloaded", "no-such")["comment"]
    root.sh("rm /etc/apt/sources.list.d/far.list")


def test_a_version_moves_both_ways_and_keeps_an_edited_config(root):
    root.check_converges(("pkg.installed", "pinned", {"version": "1.*"}), holds=has("pinned", "1.5"))
    root.write("/etc/pinned.conf", "mine\n")
    result = root.check_converges(("pkg.installed", "x", {"pkgs": [{"pinned": 1.0}]}), holds=has("pinned", "1.0"))
    assert result["changes"] == {"pinned": {"old": "1.5", "new": "1.0"}}
    root.check_converges(("pkg.installed", "pinned", {"version": ">1.5,<3"}), holds=has("pinned", "2.0"))
    assert root.read("/etc/pinned.conf") == "mine\n"
    assert "offer: 1.0, 1.5, 2.0" in root.state("pkg.installed", "pinned", version=">=3")["comment"]


def test_an_epoch_may_be_left_out(root):
    root.check_converges(("pkg.installed", "epochal", {"version": "1.0-1", "ignore_epoch": True}), holds=has("epochal"))


def test_latest_follows_the_repository(root):
    root.check_life_cycle(
        ("pkg.latest", "x", {"pkgs": ["fresh"], "refresh": True}),
        holds=has("fresh", "2.0"),
        drift=f"dpkg -i {DEBS}/fresh_1.0.deb",
    )


def test_holds_are_set_obeyed_and_released(root):
    on_hold = "apt-mark showhold | grep -x held"
    root.check_converges(("pkg.installed", "held", {"version": "1.0", "hold": True}), holds=on_hold)
    with root.unaltered():
        assert "Cannot change held packages" in root.state("pkg.installed", "held", version="1.5")["comment"]
    moved = ("pkg.installed", "held", {"version": "1.5", "update_holds": True})
    root.check_converges(moved, holds=f"{has('held', '1.5')} && {on_hold}")
    root.check_converges(("pkg.unheld", "held"), holds=on_hold, after=False)
    root.check_converges(("pkg.held", "held"), holds=on_hold)


def test_fromrepo_chooses_the_release(root):
    root.check_converges(("pkg.installed", "ported", {"fromrepo": "other"}), holds=has("ported", "0.9"))


def test_options_reach_apt(root):
    root.write("/etc/apt/apt.conf.d/99z", 'APT::Install-Recommends "true"; DPkg::Post-Invoke {"echo $X > /tmp/x"};\n')
    options = {"install_recommends": False, "env": [{"X": "seen"}], "skip_verify": True, "force": True, "batch": True}
    options |= {"enable": True, "resolve_capabilities": True, "disablerepo": "epel", "runas": "root", "refresh": False}
    result = root.state("pkg.installed", "friendly", **options)
    root.sh("rm /etc/apt/apt.conf.d/99z")
    assert list(result["changes"]) == ["friendly"] and "warnings" not in result
    assert root.read("/tmp/x") == "seen\n"


def test_sources_come_from_the_file_server(root):
    build_deb(root, "loose", "1.0", "/sandbox/states")
    build_deb(root, "loose", "1.1", "/sandbox/states")
    for version in ("1.0", "1.1"):
        sources = [{"loose": f"salt://loose_{version}.deb"}]
        root.check_converges(("pkg.installed", "x", {"sources": sources}), holds=has("loose", version))
    misnamed = root.state("pkg.installed", "x", sources=[{"tight": "salt://loose_1.0.deb"}])
    assert misnamed["result"] is False and "holds the package loose" in misnamed["comment"]


def test_a_virtual_name_settles(root):
    root.check_converges(("pkg.installed", "some-mailer"), holds=has("mailer"))


def test_a_dry_run_shows_the_other_packages_that_would_go(root):
    root.sh("apt-get -y install mailer needy")
    for function, name, other in (("pkg.installed", "rival", "mailer"), ("pkg.removed", "lib", "needy")):
        predicted = root.state(function, name, test=True)
        assert predicted["changes"].keys() == {name, other} and f"removed too: {other}" in predicted["comment"]
    assert root.state("pkg.removed", "lib")["changes"].keys() == {"lib", "needy"}
    root.call("journal.undo", "last")
    root.sh(f"{has('needy')}; dpkg --purge needy lib")


def test_a_dry_run_knows_what_earlier_states_do_to_a_package(root):
    steps = ["installed", "installed", "latest", "removed", "removed"]
    sls = "\n".join(f"step{number}: {{pkg.{step}: [name: twice]}}" for number, step in enumerate(steps))
    for results in (root.apply(sls, test=True), root.apply(sls)):
        assert [bool(each["changes"]) for each in results.values()] == [True, False, False, True, False]


def test_a_package_whose_installation_failed_is_not_taken_for_absent(root):
    root.sh(f"dpkg --unpack {DEBS}/broken_1.0.deb")
    root.check_converges(("pkg.removed", "broken"), holds="test -e /usr/share/broken/version", after=False)
    root.sh("dpkg --purge broken")


def test_pkg_verify_restores_an_altered_file(root):
    root.sh("apt-get -y install altered; echo 6 > /usr/share/altered/version")
    root.check_converges(("pkg.installed", "altered", {"pkg_verify": True}), holds=has("altered", "1.0"))


def test_globs_remove_several(root):
    root.sh("apt-get -y install gone-a gone-b")
    result = root.state("pkg.removed", "x", pkgs=["gone-*", "never-there"])
    assert result["changes"] == {name: {"old": "1.0", "new": ""} for name in ("gone-a", "gone-b")}


@pytest.mark.parametrize(
    ("name", "reason"),
    [("nonesuch", "Unable to locate package nonesuch"), ("t.ol", "Unable to locate"), ("bash-", "not a valid")],
)
def test_an_unknown_package_changes_nothing(root, name, reason):
    with root.unaltered():
        result = root.state("pkg.installed", "x", pkgs=["asked", name], refresh=False)
    assert result["result"] is False and reason in result["comment"]


def test_consecutive_installs_share_a_transaction_and_report_their_own(root):
    sls = """
        one: {pkg.installed: []}
        pair: {pkg.installed: [pkgs: [two, three, bash], require_in: [test: after]]}
        guarded: {pkg.installed: [name: asked, onlyif: 'false']}
        after: {test.succeed_with_changes: [onchanges: [pkg: pair]]}
    """
    results, installs = commands(root, sls, "apt-get -qy")
    assert [line.partition(" -- ")[2] for line in installs] == ["one two three"]
    assert [list(results[key]["changes"]) for key in ("one", "pair", "guarded")] == [["one"], ["two", "three"], []]
    assert results["after"]["changes"]
    results, everything = commands(root, sls, "")
    assert len(everything) == 1 and not any(result["changes"] for result in results.values())


def test_a_requisite_keeps_a_package_out_of_the_transaction(root):
    results = root.apply("""
        doomed: {test.fail_without_changes: []}
        four: {pkg.installed: []}
        five: {pkg.installed: []}
        gate: {test.fail_without_changes: [order: 1, require_in: [pkg: five]]}
    """)
    assert results["four"]["result"] and not root.succeeds(has("five"))


def test_a_disabled_state_is_not_installed_early(root):
    root.write("/sandbox/states/off.sls", "eleven: {pkg.installed: []}")
    root.write("/sandbox/states/on.sls", "twelve: {pkg.installed: []}")
    root.call("state.disable", "off")
    root.apply("include: ['on', 'off']")
    root.call("state.enable", "off")
    assert root.succeeds(has("twelve")) and not root.succeeds(has("eleven"))


def test_one_bad_package_fails_only_its_own_state(root):
    results = root.apply("six: {pkg.installed: []}\nnonesuch: {pkg.installed: []}\nseven: {pkg.installed: []}")
    assert [result["result"] for result in results.values()] == [True, False, True]
    results = root.apply("eight: {pkg.installed: []}\nbroken: {pkg.installed: []}")
    root.sh("dpkg --purge broken")
    assert results["eight"]["result"] and list(results["eight"]["changes"]) == ["eight"]
    assert results["broken"]["result"] is False and "the disk is on fire" in results["broken"]["comment"]


def test_a_command_that_installs_is_noticed(root):
    results = root.apply(f"""
        bash: {{pkg.installed: []}}
        dpkg -i {DEBS}/nine_1.0.deb: {{cmd.run: []}}
        nine: {{pkg.installed: []}}
    """)
    assert (results["nine"]["result"], results["nine"]["changes"]) == (True, {})


def test_a_held_lock_is_waited_for_up_to_the_limit(root):
    holder = """
        import fcntl, os, time
        fcntl.lockf(lock := open("/var/lib/dpkg/lock-frontend", "w"), fcntl.LOCK_EX)
        open("/tmp/holding", "w")
        while not (os.path.exists("/tmp/release") and open("/tmp/commands").read().count(" install ") > 1):
            time.sleep(0.05)
    """
    root.write("/tmp/holder.py", holder)
    root.sh(f"{root.python} /tmp/holder.py >/dev/null 2>&1 & until [ -e /tmp/holding ]; do sleep 0.05; done")
    root.configure(pkg_lock_timeout=0.2)
    result = root.state("pkg.installed", "locked", refresh=False)
    assert result["result"] is False and "still locked after 0.2 seconds" in result["comment"]
    root.configure(pkg_lock_timeout=60)
    root.sh(": > /tmp/commands; touch /tmp/release")
    assert root.state("pkg.installed", "locked", refresh=False)["changes"] == {"locked": {"old": "", "new": "1.0"}}


def test_changes_are_reversible_but_never_at_the_cost_of_another_package(root):
    shown_by = "dpkg --get-selections | grep -v deinstall"
    root.check_reverses(("pkg.installed", "lib", {"hold": True, "refresh": False}), shown_by=shown_by)
    root.sh("apt-get -y install needy")
    root.check_reverses(("pkg.removed", "needy"), shown_by=shown_by)
    with root.unaltered(), pytest.raises(NatronError, match="would also remove needy"):
        root.call("pkg.remove", "lib", alone=True)


def test_daily_functions(root):
    assert root.call("pkg.install", "daily", version="1.0") == {"daily": {"old": "", "new": "1.0"}}
    assert root.call("pkg.version", "daily", "nonesuch") == {"daily": "1.0", "nonesuch": ""}
    assert root.call("pkg.latest_version", "daily") == root.call("pkg.list_upgrades")["daily"] == "2.0"
    assert root.call("pkg.list_repo_pkgs", "daily") == {"daily": ["2.0", "1.5", "1.0"]}
    assert root.call("pkg.owner", "/etc/daily.conf") == "daily"
    assert "/etc/daily.conf" in root.call("pkg.file_list", "daily")["files"]
    assert root.call("pkg.info_installed", "daily")["daily"]["version"] == "1.0"
    assert root.call("pkg.upgrade")["daily"] == {"old": "1.0", "new": "2.0"}
    root.sh("apt-get -y --allow-downgrades install daily=1.0; rm -f /var/cache/apt/*.bin")
    root.check_converges(("pkg.uptodate", "all"), holds=has("daily", "2.0"))
    root.sh("apt-mark auto daily")
    assert root.call("pkg.autoremove")["daily"] == {"old": "2.0", "new": ""}


def test_holds_files_and_purging_by_function(root):
    root.sh(f"dpkg -i {build_deb(root, 'kept', '1.0')}")
    build_deb(root, "kept", "2.0")
    assert root.call("pkg.upgrade_available", "kept", refresh=False) is False
    index_debs(root)
    assert root.call("pkg.upgrade_available", "kept") is True
    assert root.call("pkg.hold", "kept")["kept"]["changes"] == {"old": "install", "new": "hold"}
    assert root.call("pkg.list_holds") == root.sh("apt-mark showhold").split()
    assert root.call("pkg.get_selections", "kep*") == {"hold": ["kept"]}
    assert root.call("pkg.unhold", "kept")["kept"]["result"] and "kept" not in root.sh("apt-mark showhold")
    assert root.call("pkg.file_dict", "kept", "nonesuch") == {
        "errors": ["The package nonesuch is not installed"],
        "packages": {"kept": root.sh("dpkg -L kept").split()},
    }
    native = root.sh("dpkg --print-architecture")
    assert [root.call("pkg.normalize_name", f"kept:{each}") for each in (native, "m68k")] == ["kept", "kept:m68k"]
    assert [each["line"] for each in root.call("pkg.list_repos")[f"file:{DEBS}"]] == [
        f"deb [trusted=yes] file:{DEBS} ./"
    ]
    assert root.call("pkg.purge", "kept")["installed"] == {"kept": {"old": "1.0", "new": ""}}
    assert not root.succeeds("test -e /etc/kept.conf")
