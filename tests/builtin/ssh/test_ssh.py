"""Authorised keys, known hosts and key pairs, as OpenSSH's tools see them."""

import pytest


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
