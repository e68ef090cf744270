import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
KEYS, KNOWN = "/root/.ssh/authorized_keys", "/etc/ssh/ssh_known_hosts"
MANAGED = "# Lines below here are managed by Salt, do not edit"
TMPFS = {"device": "tmpfs", "fstype": "tmpfs"}


def on_file(function, name, arguments, path, text, **more):
    setup = f"mkdir -p $(dirname {path}); printf -- '{text}' >{path}; {more.pop('setup', '')}"
    return Example(function, name, arguments, setup=setup, shown_by=f"cat {path}", **more)


def edit(function, text, /, **arguments):
    return on_file(function, f"/srv/{function}", arguments, f"/srv/{function}", text)


def cron(function, name, arguments=(), setup=""):
    setup = f"printf '{MANAGED}\\nA=1\\n@daily old\\n' | crontab -; {setup}"
    return Example(function, name, dict(arguments), setup=setup, shown_by="crontab -l")


def mount(function, name, arguments, setup="", **more):
    shown_by = f"cat /etc/fstab; ls -d {name} || true; findmnt -no FSTYPE,OPTIONS {name} || true"
    return Example(function, name, arguments, setup=f"echo >/etc/fstab; {setup}", shown_by=shown_by, **more)


EXAMPLES = [
    edit("file.append", "a\\n", text="b"),
    Example("file.append", "/srv/a/new", {"text": "b", "makedirs": True}, shown_by="ls /srv", label="new"),
    edit("file.prepend", "a\\n", text="b"),
    edit("file.blockreplace", "a\\n", content="b", append_if_not_found=True),
    edit("file.replace", "a\\n", pattern="a", repl="b"),
    edit("file.line", "a\\n", mode="ensure", content="b", after="a"),
    edit("file.comment", "a\\n", regex="^a"),
    edit("file.uncomment", "#a\\n", regex="^a"),
    edit("file.keyvalue", "a=1\\n", key="a", value=2),
    edit("file.serialize", "a: 1\\n", dataset={"b": 2}, merge_if_exists=True),
    edit("file.decode", "a\\n", encoded_data="Yg=="),
    on_file(
        "file.patch",
        "/srv/patched",
        {"source": "/srv/p"},
        "/srv/patched",
        "a\\n",
        setup="printf -- '--- f\\n+++ f\\n@@ -1 +1 @@\\n-a\\n+b\\n' >/srv/p",
    ),
    edit("ini.options_present", "[s]\\na=1\\n", sections={"s": {"a": 2}}),
    edit("ini.options_absent", "[s]\\na=1\\n", sections={"s": ["a"]}),
    edit("ini.sections_present", "[s]\\na=1\\n", sections=["t"]),
    edit("ini.sections_absent", "[s]\\na=1\\n", sections=["s"]),
    cron("cron.present", "new", {"minute": "random"}),
    cron("cron.absent", "old"),
    cron("cron.env_present", "A", {"value": "2"}),
    cron("cron.env_absent", "A"),
    cron("cron.file", "/srv/tab", setup="echo '@hourly x' >/srv/tab"),
    on_file("host.present", "db", {"ip": "192.0.2.2"}, "/etc/hosts", "192.0.2.1 gw\\n"),
    on_file("host.absent", "gw", {"ip": "192.0.2.1"}, "/etc/hosts", "192.0.2.1 gw\\n"),
    on_file("host.only", "192.0.2.1", {"hostnames": ["db"]}, "/etc/hosts", "192.0.2.1 gw\\n"),
    on_file("alias.absent", "root", {}, "/etc/aliases", "root: ann\\n"),
    Example(
        "alias.present",
        "root",
        {"target": "bob"},
        setup="""
            printf '#!/bin/sh\\ncat /etc/aliases >/run/aliases.db' >/usr/bin/newaliases; chmod +x /usr/bin/newaliases
            echo 'root: ann' >/etc/aliases; newaliases
        """,
        shown_by="cat /run/aliases.db",
    ),
    on_file("ssh_auth.present", KEY, {"user": "root"}, KEYS, "# None\\n"),
    on_file("ssh_auth.absent", KEY, {"user": "root"}, KEYS, KEY),
    on_file("ssh_auth.manage", "keys", {"user": "root", "ssh_keys": []}, KEYS, KEY),
    on_file("ssh_known_hosts.present", "gw", {"key": KEY}, KNOWN, "# None\\n"),
    on_file("ssh_known_hosts.absent", "gw", {}, KNOWN, f"gw {KEY}"),
    Example(
        "sysctl.present",
        "net.ipv4.ip_default_ttl",
        {"value": "0x50"},
        shown_by="cat /proc/sys/net/ipv4/ip_default_ttl /etc/sysctl.conf || true",
    ),
    on_file("mount.fstab_present", "LABEL=a", {"fs_file": "/a", "fs_vfstype": "xfs", "mount": False}, "/etc/fstab", ""),
    on_file("mount.fstab_absent", "LABEL=a", {"fs_file": "/a"}, "/etc/fstab", "LABEL=a /a xfs ro 0 0\\n"),
    mount("mount.mounted", "/mnt/new/data", {**TMPFS, "mkmnt": True}),
    mount(
        "mount.mounted",
        "/mnt/tight",
        {**TMPFS, "opts": "noexec,size=2m"},
        setup="mkdir /mnt/tight; mount -t tmpfs -o size=1m,nodev tmpfs /mnt/tight",
        label="options",
    ),
    mount("mount.unmounted", "/mnt/old", {}, "mkdir /mnt/old; mount -t tmpfs tmpfs /mnt/old", irreversible="is lost"),
    Example(
        "blockdev.formatted",
        "/srv/image",
        setup="truncate -s 8M /srv/image",
        shown_by="blkid -p /srv/image || true",
        irreversible="overwrites",
    ),
]
CANNOT_RUN = {
    "mount.swap": "Swap belongs to the kernel, which a throwaway root shares with this machine",
    "sysrc.managed": "It needs FreeBSD's sysrc",
    "sysrc.absent": "It needs FreeBSD's sysrc",
}


@pytest.fixture(scope="module")
def root():
    with DebianRoot("cron", "mount", "patch", "e2fsprogs") as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
