import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.config.load import load_config
from natron.errors import NatronError
from natron.ssh import channel
from natron.ssh.roster import Roster

INI = """\
solo.example.org:2222
[web]
web[01:03] ansible_user=deploy  # three of them
[db]
db-[a:b] ansible_host=192.0.2.1 ansible_become=yes tier="gold plated"
[prod:children]
web
db
[prod:vars]
ansible_user = admin
ansible_ssh_common_args='-o ProxyJump=gate'
"""
YAML = """\
all:
  hosts: {solo.example.org: {ansible_port: 2222}}
  children:
    prod:
      vars: {ansible_user: admin, ansible_ssh_common_args: -J gate}
      children:
        web: {hosts: {"web[01:03]": {ansible_user: deploy}}}
        db: {hosts: {"db-[a:b]": {ansible_host: 192.0.2.1, ansible_become: true, tier: gold plated}}}
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "roster").write_bytes(text.encode())
        return Roster(load_config("master", str(tmp_path), {"root_dir": str(tmp_path)} | settings), {})

    return read


@pytest.mark.parametrize("text", [INI, YAML])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
def test_an_ansible_inventory_gives_hosts_groups_and_variables(read, text, saved):
    roster = read(saved(text), roster="ansible")
    solo, web, _, _, db, _ = roster.hosts
    assert (solo.id, solo.port, solo.user) == ("solo.example.org", 2222, None)
    assert (web.id, web.user, web.ssh_options) == ("web01", "deploy", ["ProxyJump=gate"])
    assert (db.host, db.user, db.sudo, db.minion_opts) == ("192.0.2.1", "admin", True, {"tier": "gold plated"})
    assert [len(roster.match(group, "glob", ":")) for group in ("db", "prod", "all")] == [2, 5, 6]


def test_an_inventory_program_and_the_variables_beside_it_are_read(read, tmp_path):
    listing = {"web": {"hosts": ["a"]}, "db": ["b"], "_meta": {"hostvars": {"a": {"ansible_port": 22022}}}}
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/db.yml").write_text("ansible_user: dba\nkey: !vault |\n  0123\n")
    (tmp_path / "roster").touch(0o700)
    hosts = read(f"#!/bin/sh\necho '{json.dumps(listing)}'\n", roster="ansible").hosts
    assert [(host.id, host.port, host.user) for host in hosts] == [("a", 22022, None), ("b", None, "dba")]


def test_a_flat_roster_is_a_template_over_the_defaults(read):
    text = "{% for n in (1, 2) %}\nweb{{ n }}: {host: 192.0.2.{{ n }}, passwd: 1234}\n{% endfor %}\ndb: 192.0.2.9"
    roster = read(text, roster_defaults={"user": "ops"}, ssh_list_nodegroups={"pair": ["web1", "db"]})
    assert [(host.host, host.user) for host in roster.match("pair", "nodegroup", ":")] == [
        ("192.0.2.1", "ops"),
        ("192.0.2.9", "ops"),
    ]
    assert [(host.id, host.user) for host in roster.match("me@192.0.2.7", "glob", ":")] == [("192.0.2.7", "me")]
    assert roster.match("wbe1", "glob", ":") == []


@pytest.mark.parametrize(
    ("kind", "text", "said"),
    [
        ("flat", "a: x\nb: {hots: x}", "roster:2.*unknown setting 'hots'"),
        ("flat", "a: {port: high}", "bad setting.*port"),
        ("flat", "a: {tty: true}", "requiretty"),
        ("flat", "[a]", "must map"),
        ("ansible", "[web]\na stray", "roster:2"),
        ("ansible", "[a:children]\nb\n[b:children]\na\n[a]\nhost", "contains itself"),
        ("ansible", "h[0:99999999999]", "may hold"),
        ("ansible", "all: {hosts: 3}", "must map groups"),
        ("ansible", "h ansible_password='{{ vaulted }}'", "does not open"),
    ],
)
def test_a_bad_roster_names_its_fault(read, kind, text, said):
    with pytest.raises(NatronError, match=said):
        read(text, roster=kind)


_keys = st.one_of(st.text(), st.integers(), st.booleans(), st.just("__natron__"))
_scalars = st.one_of(st.none(), _keys, st.binary(), st.floats(allow_nan=False))


@given(st.recursive(_scalars, lambda inner: st.lists(inner) | st.dictionaries(_keys, inner), max_leaves=12))
def test_any_value_crosses_the_channel_unchanged(value):
    channel.send(stream := io.BytesIO(), value)
    assert channel.receive(io.BytesIO(stream.getvalue())) == value


def test_the_key_that_salt_ssh_deployed_is_used_unless_another_is_named(read, tmp_path):
    assert read("a: {}").hosts[0].priv is None
    key = tmp_path / "pki/master/ssh/salt-ssh.rsa"
    key.parent.mkdir(parents=True)
    key.touch()
    assert [host.priv for host in read("a: {}\nb: {priv: own}").hosts] == [str(key), "own"]


def test_a_roster_has_no_pillar_to_match(read):
    with pytest.raises(NatronError, match="cannot be chosen by pillar"):
        read("a: {}").listed("not I@role:db", "compound")
