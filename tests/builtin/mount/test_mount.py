"""Mounts, swap and fstab."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.mount.fstab import Entry, Fstab
from natron.builtin.mount.kernel import parse_mountinfo
from tests.support.tables import few, read, saved_files, table_files


@pytest.mark.system
def test_the_functions_mount_what_findmnt_shows(root):
    assert root.call("mount.mount", "/mnt/a b", "small", mkmnt=True, fstype="tmpfs", opts="size=1m,noexec")
    active = root.call("mount.active")["/mnt/a b"]
    assert (active["device"], active["fstype"]) == ("small", "tmpfs")
    assert active["opts"] == root.sh("findmnt -no OPTIONS '/mnt/a b'").split(",")
    assert root.call("mount.get_mount_from_path", "/mnt/a b/x/y") == "/mnt/a b"
    assert root.call("mount.get_device_from_path", "/mnt/a b/x") == "small"
    assert root.call("mount.remount", "/mnt/a b", "small", opts="ro") and root.call("mount.is_mounted", "/mnt/a b")
    assert root.sh("findmnt -no OPTIONS '/mnt/a b'").startswith("ro,")
    assert root.call("mount.umount", "/mnt/a b") and not root.call("mount.is_mounted", "/mnt/a b")
    assert not root.succeeds("findmnt '/mnt/a b'")


def test_the_functions_add_change_and_remove_an_entry(sandbox):
    path, call = sandbox.write("work/fstab", b"# Disks\n"), sandbox.context().call
    asked = [{}, {}, {"opts": "ro", "not_change": True}, {"opts": "rw", "test": True}, {"opts": ["ro", "nodev"]}]
    outcomes = [call("mount.set_fstab", "/a b", "/dev/x", "xfs", config=str(path), **each) for each in asked]
    assert outcomes == ["new", "present", "present", "change", "change"]
    assert call("mount.rm_fstab", "/a b", "/dev/other", str(path))
    assert path.read_text() == "# Disks\n/dev/x\t/a\\040b\txfs\tro,nodev\t0\t0\n"
    assert call("mount.rm_fstab", "/a b", config=str(path)) and path.read_text() == "# Disks\n"


@given(
    table_files(b"UUID=1  /  ext4  defaults 0 1", b"/swap none swap sw"),
    st.text("ab #\\\t\n0é", min_size=1, max_size=6),
)
def test_fstab(before, folder):
    entry = Entry(folder, f"/mnt/{folder}", "ext4")
    outcome, after = Fstab(before).with_entry(entry)
    assert outcome == "new" and entry in Fstab(after).entries.values()
    assert Fstab(after).with_entry(entry) == ("present", after)
    assert Fstab(after).without(entry.name, None) == before


def test_a_changed_fstab_entry_keeps_its_spacing_and_comment():
    table = Fstab(b"/dev/a   /data/   ext4  ro # archive\r\n")
    assert table.with_entry(Entry("/dev/b", "/data", "xfs")) == (
        "change",
        b"/dev/b   /data   xfs  defaults\t0\t0 # archive\r\n",
    )


def test_the_topmost_mount_counts():
    line = "36 35 98:0 / /my\\040disk rw,noatime shared:1 - {} /dev/sda1 rw,errors=continue\n".format
    assert parse_mountinfo(line("ext3") + line("xfs"))["/my disk"].fstype == "xfs"


def test_on_freebsd_every_fstab_entry_says_whether_it_is_writable(monkeypatch):
    monkeypatch.setattr("sys.platform", "freebsd14")
    asked = [("ufs", "defaults"), ("ufs", "noatime"), ("ufs", "noatime,ro"), ("swap", "defaults")]
    assert [Entry.given("/dev/a", "/a", *each).opts for each in asked] == ["rw", "rw,noatime", "noatime,ro", "sw"]


def test_a_new_mount_point_goes_before_those_inside_it():
    _, data = Fstab(b"a / x\n# Data\nb /srv/data x\n").with_entry(Entry("c", "/srv", "x"))
    assert data == b"a / x\nc\t/srv\tx\tdefaults\t0\t0\n# Data\nb /srv/data x\n"


FSTAB = [
    "//nas/a\\040b /mnt/a\\040b cifs ro 0 0",
    "x /caf\\303\\251 xfs ro",
    "x /a\u3000b xfs ro 0 0 # c",
    "#x /d xfs ro",
]


@few
@given(saved_files(*FSTAB), st.sampled_from(["/mnt/a b", "/mnt/a\\040b", "/café", "/a", "/a\u3000b", "/d", "/#"]))
def test_fstab_as_findmnt_reads_it(file, name):
    def mounts(data):
        listed = json.loads(read("findmnt", "-sJF", data=data) or "{}").get("filesystems", [])
        return sorted((each["target"], each["source"], each["options"]) for each in listed)

    entry = Entry.given("new disk", name, "ext4", "rw")
    _, once = Fstab(file[1]).with_entry(entry)
    others = [each for each in mounts(file[0]) if each[0] != entry.name]
    assert mounts(once) == sorted([*others, (name.replace("\\040", " "), "new disk", "rw")])
    assert Fstab(once).with_entry(entry) == ("present", once)
    assert mounts(Fstab(once).without(name, None)) == others


@pytest.mark.system
def test_mounts_in_the_roots_own_namespace(root):
    root.write("/etc/fstab", before := b"# Disks\nUUID=1  /  ext4  defaults  0  1\n")
    disk, shows = {"device": "tmpfs", "fstype": "tmpfs", "mkmnt": True}, "findmnt -n '/mnt/my data' | grep {}".format
    root.check_life_cycle(
        ("mount.mounted", "/mnt/my data/", {**disk, "opts": ["size=2m", "noexec"]}),
        holds=shows("'noexec.*size=2048k'"),
        drift="mount -o remount,exec,size=1m '/mnt/my data'",
    )
    assert root.sh("findmnt --fstab -no OPTIONS '/mnt/my data'") == "size=2m,noexec"
    root.check_life_cycle(
        ("mount.mounted", "/mnt/my data", disk), holds="findmnt --fstab '/mnt/my data' | grep defaults"
    )
    root.sh("mount -o remount,ro '/mnt/my data'")
    root.check_life_cycle(
        ("mount.mounted", "/mnt/my data", disk),
        holds=shows("-w rw"),
        absent=("mount.unmounted", "/mnt/my data", {"persist": True}),
    )
    assert root.read_bytes("/etc/fstab") == before
    assert "Cannot mount" in root.failure("mount.mounted", "/media", device="tmpfs", fstype="tmpfs", opts="size=lots")


@pytest.mark.system
def test_a_bind_mount_moves_only_to_a_source_that_exists(root):
    root.sh("mkdir -p /srv/one /srv/two /srv/view; touch /srv/one/1 /srv/two/2")
    bind = {"fstype": "none", "opts": "bind,ro"}
    root.check_converges(("mount.mounted", "/srv/view", {**bind, "device": "/srv/one"}), holds="test -e /srv/view/1")
    assert "does not exist" in root.failure("mount.mounted", "/srv/view", device="/srv/three", **bind)
    assert root.succeeds("test -e /srv/view/1 && ! touch /srv/view/x")
    root.check_converges(("mount.mounted", "/srv/view", {**bind, "device": "/srv/two"}), holds="test -e /srv/view/2")
    assert root.sh("findmnt --fstab -no SOURCE /srv/view") == "/srv/two"
    assert root.state("mount.unmounted", "/srv/view", device="/srv/one")["changes"] == {}
    root.check_converges(("mount.unmounted", "/srv/view", {"device": "/srv/two"}), holds="test ! -e /srv/view/2")


@pytest.mark.system
def test_fstab_entries(root):
    entry = {"fs_file": "/data", "fs_vfstype": "xfs", "mount": False}
    root.check_life_cycle(
        ("mount.fstab_present", "LABEL=data", entry),
        holds="findmnt --fstab /data | grep xfs",
        drift="sed -i s/xfs/ext2/ /etc/fstab",
    )
    assert root.state("mount.fstab_present", "LABEL=data", **entry, fs_mntops="ro", not_change=True)["changes"] == {}
    root.check_converges(
        ("mount.fstab_absent", "LABEL=data", {"fs_file": "/data"}), holds="findmnt --fstab /data", after=False
    )


@pytest.mark.system
def test_swap_against_a_stand_in(root):
    script = """
        #!/bin/sh
        echo "$1 file 1020 0 -2" >>/run/swaps
    """
    root.write("/usr/sbin/swapon", script, 0o755)
    root.sh("echo Filename Type Size Used Priority >/run/swaps; mount --bind /run/swaps /proc/swaps")
    root.check_life_cycle(
        ("mount.swap", "/swapfile"),
        holds="grep swapfile /run/swaps && grep '^/swapfile.none.swap' /etc/fstab",
        drift="echo Filename >/run/swaps",
    )


@pytest.mark.system
def test_the_swap_functions_against_stand_ins(root):
    root.write("/usr/sbin/swapon", '#!/bin/sh\necho "$3 file 1020 0 $2" >>/run/swaps', 0o755)
    root.write("/usr/sbin/swapoff", "#!/bin/sh\necho Filename >/run/swaps", 0o755)
    root.sh("echo Filename >/run/swaps; mount --bind /run/swaps /proc/swaps")
    stats = {"type": "file", "size": "1020", "used": "0", "priority": "5"}
    assert [root.call("mount.swapon", "/other", 5) for _ in range(2)] == [
        {"stats": stats, "new": new} for new in (True, False)
    ]
    assert root.call("mount.swaps") == {"/other": stats}
    assert [root.call("mount.swapoff", "/other") for _ in range(2)] == [True, None]


@pytest.mark.system
def test_an_option_that_is_dropped_leaves_the_live_mount(root):
    disk = {"device": "tmpfs", "fstype": "tmpfs", "mkmnt": True}
    root.state("mount.mounted", "/mnt/opts", **disk, opts="nodev,noexec")
    root.check_converges(
        ("mount.mounted", "/mnt/opts", {**disk, "opts": "nodev"}), holds="findmnt /mnt/opts | grep noexec", after=False
    )
