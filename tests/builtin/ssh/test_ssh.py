"""Authorised keys, known hosts and key pairs, as OpenSSH's tools see them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.ssh.keys import AuthorizedKey, HostKey, hashed, with_authorized, with_host_keys
from tests.support.tables import few, read, saved_files


@pytest.mark.system
def test_the_functions_for_a_users_keys(root):
    one, two = root.sh("""
        useradd -m bob; cd /home/bob; su bob -c "mkdir -m 700 .ssh; ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519"
        ssh-keygen -qt ed25519 -a 1 -N secret -f /tmp/locked; cp /tmp/locked.pub /tmp/keys
        cat .ssh/id_ed25519.pub /tmp/locked.pub
    """).splitlines()
    assert root.call("ssh.user_keys", "bob", prvfile=False) == {"bob": {"id_ed25519.pub": one}}
    assert root.call("ssh.user_keys", "bob")["bob"]["id_ed25519"] == root.read("/home/bob/.ssh/id_ed25519").strip()
    assert root.call("ssh.key_is_encrypted", "/tmp/locked")
    assert not root.call("ssh.key_is_encrypted", "/home/bob/.ssh/id_ed25519")
    assert root.call("ssh.check_key", "bob", one) == "add"
    assert [root.call("ssh.set_auth_key", "bob", one) for _ in range(2)] == ["new", "no change"]
    assert root.call("ssh.check_key", "bob", one, options=["no-pty"]) == "update"
    assert root.call("ssh.set_auth_key_from_file", "bob", "/tmp/keys") == "new"
    assert root.call("ssh.check_key_file", "bob", "/tmp/keys") == {two.split()[1]: "exists"}
    assert root.read("/home/bob/.ssh/authorized_keys") == f"{one}\n{two}\n"
    assert [root.call("ssh.rm_auth_key", "bob", one) for _ in range(2)] == ["Key removed", "Key not present"]
    assert root.call("ssh.rm_auth_key_from_file", "bob", "/tmp/keys") == "Key removed"
    assert root.read("/home/bob/.ssh/authorized_keys") == ""


@pytest.mark.system
def test_the_functions_for_host_keys(root):
    public = root.sh("""
        mkdir -p /run/sshd; /usr/sbin/sshd -o ListenAddress=127.0.0.1 -p 2223; cat /etc/ssh/ssh_host_ed25519_key.pub
    """)
    keys = root.call("ssh.host_keys", private=False)
    assert keys["ed25519.pub"] == public and "ed25519" not in keys
    key, host = public.split()[1], {"hostname": "127.0.0.1", "port": 2223, "config": "/tmp/known"}
    [offered] = root.call("ssh.recv_known_host_entries", "127.0.0.1", "ed25519", 2223, hash_known_hosts=False)
    assert (offered["hostname"], offered["key"]) == ("[127.0.0.1]:2223", key)
    assert root.call("ssh.check_known_host", **host) == "add"
    added = root.call("ssh.set_known_host", **host, key=key, hash_known_hosts=False)
    assert added == {"status": "updated", "old": None, "new": [offered]}
    assert root.call("ssh.set_known_host", **host) == {"status": "exists", "keys": [offered]}
    assert [root.call("ssh.check_known_host", **host, key=each) for each in (key, "AAAA")] == ["exists", "update"]
    assert root.call("ssh.hash_known_hosts", config="/tmp/known")["status"] == "updated"
    [hashed] = root.call("ssh.get_known_host_entries", **host)
    assert root.sh("ssh-keygen -qF '[127.0.0.1]:2223' -f /tmp/known") == f"{hashed['hostname']} ssh-ed25519 {key}"
    assert hashed["hostname"].startswith("|1|")
    assert root.call("ssh.rm_known_host", **host)["status"] == "removed" and root.read("/tmp/known") == ""


KEYS = [f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJ{last}" for last in "abc"]


AUTHORIZED = [
    f"{KEYS[0]} ann",
    f"#{KEYS[0]}",
    f'command="echo \\\\" #, {KEYS[1]}",no-pty  {KEYS[0]}',
    f'from="a b"\t{KEYS[1]} née {KEYS[0]}',
    KEYS[2],
]


@pytest.mark.system
@few
@given(saved_files(*AUTHORIZED), st.booleans())
def test_authorized_keys_as_ssh_keygen_reads_them(file, present):
    def prints(data):
        return sorted(line.split()[1] for line in read("ssh-keygen", "-lf", data=data).split("\n")[:-1])

    def edited(data):
        return with_authorized(data, [key] * present, key.key.__eq__)

    key, [own] = AuthorizedKey.given(f"{KEYS[0].split()[1]} my ssh-key here"), prints(KEYS[0].encode())
    assert prints(once := edited(file[1])) == sorted(
        [each for each in prints(file[0]) if each != own] + [own] * present
    )
    assert edited(once) == once


KNOWN = [f"GW,db {KEYS[0]}", f"{hashed('gw', bytes(20))} {KEYS[1]}", f"[gw]:23 {KEYS[0]}", f"@revoked gw {KEYS[1]}"]


@pytest.mark.system
@few
@given(saved_files(*KNOWN))
def test_known_hosts_as_ssh_keygen_reads_them(file):
    def found(host, data):
        lines = read("ssh-keygen", "-qF", host, "-f", data=data).splitlines()
        return [(line[0] == "@", line.split()[-1]) for line in lines]

    once = with_host_keys(file[1], "gw", [key := HostKey("gw", *KEYS[2].split())])
    assert found("gw", once) == [*(each for each in found("gw", file[0]) if each[0]), (False, key.key)]
    assert all(found(host, once) == found(host, file[0]) for host in ("db", "[gw]:23"))


@pytest.mark.system
def test_authorised_and_known_keys_as_ssh_sees_them(root):
    key = root.sh("""
        mkdir -p /run/sshd; usermod -p '*' ann; ssh-keygen -q -t ed25519 -N '' -f /tmp/key
        /usr/sbin/sshd -o ListenAddress=127.0.0.1 -p 2222 -o KexAlgorithms=curve25519-sha256; cat /tmp/key.pub
    """)
    fingerprint = root.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
    host = ("ssh_known_hosts.present", "127.0.0.1", {"port": 2222, "enc": "ed25519", "fingerprint": fingerprint})
    known = f"ssh-keygen -lF '[127.0.0.1]:2222' -f /etc/ssh/ssh_known_hosts | grep -F {fingerprint}"
    assert "It offers" in root.failure(*host[:2], **host[2] | {"fingerprint": "SHA256:" + "A" * 43})
    root.check_converges(host, holds=known)
    root.check_life_cycle(
        ("ssh_auth.present", key, {"user": "ann", "options": ['command="echo a, b"']}),
        holds="ssh -o BatchMode=yes -p 2222 -i /tmp/key ann@127.0.0.1 true | grep -x 'a, b'",
        drift="sed -i 's/echo a/echo c/' /home/ann/.ssh/authorized_keys",
        absent=("ssh_auth.absent", key.split()[1], {"user": "ann"}),
    )
    assert root.sh("stat -c '%U %a' /home/ann/.ssh /home/ann/.ssh/authorized_keys") == "ann 700\nann 600"
    root.write("/etc/ssh/ssh_known_hosts", f"[127.0.0.1]:2222 {key}\n")
    root.check_life_cycle(host, holds=known, absent=("ssh_known_hosts.absent", "127.0.0.1", {"port": 2222}))
    root.sh("ln -f /etc/issue /home/ann/.ssh/authorized_keys")
    assert "hard link" in root.failure("ssh_auth.present", key, user="ann")
    root.sh("su ann -c 'ln -sf /etc/motd ~/.ssh/authorized_keys'")
    assert "does not belong" in root.failure("ssh_auth.present", key, user="ann")
