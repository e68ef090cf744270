"""What needs a kernel of its own, in a QEMU guest: RAID, active volumes, LUKS, quotas, bonds, VLANs and netplan.

It needs root, qemu-system-x86 and some minutes: `pytest tests/by_hand/storage.py`.
"""

import subprocess
import tempfile

import pytest

from tests.support.chroot import CACHE, DebianRoot
from tests.support.contract import Example, check_contract
from tests.support.guest import DebianGuest
from tests.support.storage import CARD

pytestmark = [pytest.mark.system, pytest.mark.timeout(1200)]

TOOLS = (
    *("lvm2", "mdadm", "parted", "xfsprogs", "cryptsetup-bin", "e2fsprogs", "quota", "ethtool", "ifupdown"),
    *("bridge-utils", "ifenslave", "netplan.io", "network-manager", "kmod"),
)
DRIVERS = "loop dm_mod dm_crypt dm_snapshot raid1 quota_v2 bonding 8021q bridge veth virtio_pci virtio_net"
UNPLUGGED_CARD = ("-netdev", "hubport,id=nowhere,hubid=0", "-device", "virtio-net-pci,netdev=nowhere")
STACK = """
eth2: {network.managed: [type: slave, master: bond0]}
eth3: {network.managed: [type: slave, master: bond0]}
bond0: {network.managed: [type: bond, slaves: eth2 eth3, mode: active-backup, proto: manual, mtu: MTU]}
bond0.2: {network.managed: [type: vlan, proto: manual]}
bond0.3: {network.managed: [type: vlan, ipaddr: 10.3.0.2/24]}
br0: {network.managed: [type: bridge, ports: bond0.2, ipaddr: 10.2.0.2/24, gateway: 10.2.0.1, delay: 2, maxwait: 0]}
routes: {network.routes: [name: bond0.3, routes: [{ipaddr: 10.9.0.0/16, gateway: 10.3.0.1}]]}
"""
WORKING = """
for each in eth2 eth3; do ip link show $each | grep 'master bond0'; done
grep active-backup /sys/class/net/bond0/bonding/mode; ip link show bond0.2 | grep 'master br0'
ip route | grep 'default via 10.2.0.1 dev br0'; ip route | grep '10.9.0.0/16 via 10.3.0.1 dev bond0.3'
"""
SERVICES = {"ifupdown": "networking", "netplan": "systemd-networkd", "networkmanager": "NetworkManager"}


@pytest.fixture(scope="module")
def guest():
    with DebianRoot() as root:
        [package] = (CACHE / root.offer("linux-image-cloud-amd64").removeprefix("/.")).glob("linux-image-[0-9]*")
    with tempfile.TemporaryDirectory(dir=CACHE) as kernel:  # A guest empties its /tmp as it boots.
        subprocess.run(["dpkg-deb", "--extract", package, kernel], check=True)
        guest = DebianGuest(*TOOLS, folders=[kernel], qemu_options=UNPLUGGED_CARD)
    with guest:
        guest.sh(f"ln -s {kernel}/lib/modules /lib/modules; depmod; modprobe bonding max_bonds=0")
        guest.sh(f"modprobe -a {DRIVERS}")
        guest.sh("for each in 0 1 2; do truncate -s 96M /srv/$each; losetup /dev/loop$each /srv/$each; done")
        yield guest


@pytest.fixture
def disks(guest):
    guest.sh("for each in 0 1 2; do blkdiscard -f /dev/loop$each; done")
    return guest


def test_an_array_is_made_reassembled_extended_and_destroyed(disks):
    name, mirror = "/dev/md/data", {"level": 1, "devices": ["/dev/loop0", "/dev/loop1"], "run": True}
    disks.check_converges(("raid.present", name, mirror), holds=f"grep 'ARRAY {name}' /etc/mdadm/mdadm.conf")
    disks.sh(f"mkfs.ext4 -q -L kept {name}; mdadm --wait {name} || true; udevadm settle")
    assert disks.call("raid.detail", name)["members"]["1"]["device"] == "/dev/loop1" and name in disks.call("raid.list")
    assert disks.call("raid.stop")
    disks.check_converges(("raid.present", name, mirror), holds=f"e2label {name} | grep kept")
    more = mirror | {"devices": [*mirror["devices"], "/dev/loop2"]}
    disks.check_converges(("raid.present", name, more), holds="grep loop2 /proc/mdstat")
    assert "has the level raid1" in disks.failure("raid.present", name, **mirror | {"level": 5})
    disks.sh(f"mount {name} /mnt")
    assert "Cannot stop" in disks.failure("raid.absent", name)
    disks.sh("umount /mnt")
    holds = "mdadm --examine /dev/loop2 || grep ^ARRAY /etc/mdadm/mdadm.conf"
    disks.check_converges(("raid.absent", name), holds=holds, after=False)


def test_a_volume_is_resized_with_its_file_system(disks):
    disks.apply("data: {lvm.vg_present: [devices: /dev/loop0]}\nhome: {lvm.lv_present: [vgname: data, size: 24M]}")
    disks.sh("mkfs.ext4 -q -b 1024 -d /etc/apt /dev/data/home")
    blocks = "dumpe2fs -h /dev/data/home | grep 'Block count: *{}'".format
    home = {"vgname": "data", "resizefs": True}
    disks.check_converges(("lvm.lv_present", "home", home | {"size": "32M"}), holds=blocks(32768))
    assert "would cut off" in disks.failure("lvm.lv_present", "home", vgname="data", size="16M", force=True)
    disks.check_converges(("lvm.lv_present", "home", home | {"size": "16M", "force": True}), holds=blocks(16384))
    snapshot = {"vgname": "data", "snapshot": "before", "size": "8M"}
    disks.check_converges(("lvm.lv_present", "home", snapshot), holds="e2fsck -fn /dev/data/before")
    assert "would also remove before" in disks.failure("lvm.lv_absent", "home", vgname="data")
    disks.check_converges(("lvm.lv_absent", "before", {"vgname": "data"}), holds="lvs data/before", after=False)
    disks.sh("mount /dev/data/home /mnt")
    assert "in use" in disks.failure("lvm.lv_absent", "home", vgname="data")
    disks.sh("umount /mnt; lvremove -y data/home")
    assert "signature" in disks.state("lvm.lv_present", "new", vgname="data", size="16M")["comment"]
    disks.check_converges(
        ("lvm.lv_present", "new", {"vgname": "data", "size": 16, "force": True}), holds="lvs data/new"
    )
    disks.check_converges(("lvm.vg_absent", "data", {"force": True}), holds="vgs data", after=False)


def test_an_encrypted_device_is_opened_and_closed(disks):
    disks.sh(
        "echo key > /srv/key; cryptsetup -q luksFormat --type luks1 --pbkdf-force-iterations 1000 /dev/loop0 /srv/key"
    )
    vault = {"device": "/dev/loop0", "keyfile": "/srv/key", "immediate": True}
    check_contract(disks, Example("cryptdev.mapped", "vault", vault, shown_by="ls /dev/mapper /etc"))
    disks.state("cryptdev.mapped", "vault", **vault)
    assert list(disks.call("cryptdev.active")) == ["vault"]
    assert "open already" in disks.failure("cryptdev.mapped", "vault", **vault | {"device": "/dev/loop1"})
    disks.check_converges(("cryptdev.unmapped", "vault", {"immediate": True}), holds="dmsetup info vault", after=False)


def test_quotas_are_switched(disks):
    disks.sh("mkfs.ext4 -q /dev/loop0; mount -o usrquota /dev/loop0 /mnt; quotacheck -cu /mnt")
    check_contract(
        disks, Example("quota.mode", "/mnt", {"mode": "on", "quotatype": "user"}, "", "quotaon -p /mnt || :")
    )
    assert disks.call("quota.get_mode", "/mnt")["/mnt"]["user"] == "off"
    assert disks.failure("quota.mode", "/mnt", mode=True, quotatype="group")
    disks.sh("umount /mnt")


def test_a_real_attribute_is_set(guest):
    path = "/sys/kernel/mm/transparent_hugepage/defrag"
    check_contract(guest, Example("sysfs.present", path, {"value": "never"}, shown_by=f"cat {path}"))
    assert "Invalid argument" in guest.failure("sysfs.present", path, value="seldom")


def test_a_card_is_tuned(guest):
    card = guest.sh("udevadm settle; ls /sys/bus/virtio/devices/*/net")
    check_contract(guest, Example("ethtool.ring", card, {"rx": 128}, "", f"ethtool -g {card}", takes_any=True))
    assert guest.state("ethtool.ring", card, rx="max")["changes"] == {}
    guest.sh(f"systemctl stop NetworkManager; ip link set {card} down")  # This driver takes no change while it is up.
    frames = Example("ethtool.coalesce", card, {"tx_frames": 0}, "", f"ethtool -c {card}", takes_any=True)
    check_contract(guest, frames)


@pytest.mark.parametrize("provider", SERVICES)
def test_a_stack_starts_survives_a_change_to_its_bond_and_is_undone(guest, provider):
    guest.configure(providers={"ip": provider})
    guest.write("/etc/NetworkManager/conf.d/test.conf", "[main]\nno-auto-default=*\n[device]\nmanaged=1\n")
    guest.sh(f"""
        systemctl stop NetworkManager systemd-networkd.socket systemd-networkd
        rm -f /etc/NetworkManager/dispatcher.d/01-ifupdown  # It runs ifenslave's hook, which deletes bonds.
        for each in br0 bond0; do ip link del $each || true; done
        rm -rf /etc/NetworkManager/system-connections/* /run/NetworkManager/devices
        rm -f /etc/netplan/* /run/systemd/network/* /etc/network/interfaces /run/network/ifstate*
        {CARD.format("eth2")}; {CARD.format("eth3")}; systemctl start {SERVICES[provider]}
    """)
    jids = []
    for mtu in ("1500", "1400"):
        results = guest.apply(STACK.replace("MTU", mtu))
        assert all(each["result"] for each in results.values()), results
        jids.append(guest.call("journal.runs")[0]["jid"])
        guest.sh(f"set -x; grep {mtu} /sys/class/net/bond0/mtu; {WORKING}")
        again = guest.apply(STACK.replace("MTU", mtu))
        assert not any(each["changes"] for each in again.values()), again
    assert (undone := guest.call("journal.undo", jids[1]))["status"] == "undone", undone
    guest.sh(f"set -x; grep 1500 /sys/class/net/bond0/mtu; {WORKING}")
    assert (undone := guest.call("journal.undo", jids[0]))["status"] == "undone", undone
    assert "bond0" not in guest.sh("ip link") and "br0" not in guest.sh("ip link")
