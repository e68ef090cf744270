import json
import os
import socket
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.cli import flags
from natron.cli.ssh import _ssh_options
from natron.config import load, places, table
from natron.config.load import load_config
from natron.config.values import normalise
from natron.errors import ConfigError


@pytest.fixture
def folder(tmp_path):
    def write(files, name="etc"):
        for path, text in files.items():
            target = tmp_path / name / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / name)

    return write


def test_every_row_of_the_table_is_well_formed():
    seen = set()
    for row in (row for rows in table.subjects().values() for row in rows):
        key = table.Key(*row)
        assert key.status in ("supported", "harmless", "refused"), key
        assert key.status == "supported" or key.note, key
        for role in {"both": ("master", "minion")}.get(key.roles, [key.roles]):
            assert role in ("master", "minion", "proxy") and (key.name, role) not in seen, key
            seen.add((key.name, role))
        if key.status == "supported" and (default := key.default_value()) is not None:
            assert normalise(default, key.type) == default, key


@pytest.mark.parametrize(
    "name",
    [
        "disable_modules",
        "disable_returners",
        "whitelist_modules",
        "whitelist_state_modules",
        "renderer_blacklist",
        "extmod_blacklist",
        "publisher_acl_blacklist",
        "client_acl_blacklist",
        "sudo_user",
        "lock_saltenv",
        "test",
        "file_ignore_glob",
        "autoreject_file",
        "gitfs_saltenv_whitelist",
        "netapi_enable_clients",
        "max_minions",
    ],
)
def test_a_key_that_restricts_is_never_harmless(name):
    assert table.find(name, "master").status != "harmless"


def test_included_files_merge_with_each_other_and_replace_the_main_file(folder):
    etc = folder(
        {
            "minion": "id: a\ngrains: {main: 1}\ninclude: [extra/*.yml]\nmaster_port: 1",
            "minion.d/1.conf": "grains: {roles: [web], x: 1}\nmaster_port: 2",
            "minion.d/2.conf": "grains: {roles: [db], x: 2}",
            "minion.d/3.conf.bak": "id: wrong",
            "extra/late.yml": "master_port: 3",
        }
    )
    opts = load_config("minion", etc)
    assert (opts["id"], opts["grains"], opts["master_port"]) == ("a", {"roles": ["web", "db"], "x": 2}, 3)
    assert load_config("minion", etc, {"master_port": 4})["master_port"] == 4


def test_a_file_as_saved_on_windows_reads_the_same(folder):
    etc = folder({"minion": b"\xef\xbb\xbfmaster_port: '99'\r\ntest: 'yes'", "minion_id": b"\xef\xbb\xbfweb1\r\n"})
    opts = load_config("minion", etc)
    assert (opts["id"], opts["master_port"], opts["test"]) == ("web1", 99, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nmaster_port: many", r"x.conf:3: 'master_port' must be a port number up to 65535, not 'many'"),
        ("file_roots: [/srv]", r"x.conf:1: 'file_roots' must be a mapping of environments"),
        ("\nlog_level: loud", r"x.conf:2: 'log_level' must be one of"),
        ("a: 1\n\tb: 2", r"x.conf:2: Invalid YAML"),
        ("master:salt", r"x.conf:1: A config file must be a mapping"),
        (b"a: 1\nb: \xe9", r"x.conf:2: The file is not UTF-8"),
        ("\nsudo_user: salt", r"x.conf:2: 'sudo_user' is not supported: run the minion as that user"),
        ("include: ../minion", r"include one another in a circle"),
        ("include: {a: b}", r"x.conf:1: 'include' must be a path"),
        ("inherit: /no/such/folder", r"x.conf:1: 'inherit' must be"),
    ],
)
def test_a_fault_names_its_file_and_line(folder, text, message):
    with pytest.raises(ConfigError, match=message):
        load_config("minion", folder({"minion": "id: a", "minion.d/x.conf": text}))


def test_a_refused_key_left_at_its_default_is_accepted(folder):
    opts = load_config("master", folder({"master": "open_mode: False\nmaster_job_cache: local_cache\nnodegroups:"}))
    assert (opts["nodegroups"], opts.warnings) == ({}, [])


def test_unknown_keys_stay_and_only_near_misses_warn(folder):
    opts = load_config("minion", folder({"minion": "id: a\nmysql.host: db\nroles: [web]\nfile_root: {}\nmatser: m"}))
    assert (opts["mysql.host"], opts["roles"]) == ("db", ["web"])
    assert [warning.rpartition("/")[2] for warning in opts.warnings] == [
        "minion:4: 'file_root' is not a setting. Did you mean 'file_roots'?",
        "minion:5: 'matser' is not a setting. Did you mean 'master'?",
    ]


def test_the_folder_comes_from_the_flag_then_the_environment_then_the_default(folder, monkeypatch):
    flag, variable, default = (folder({"minion": f"id: {name}"}, name) for name in ("flag", "variable", "default"))
    monkeypatch.setattr(load, "DEFAULT_FOLDER", default)
    assert load_config("minion", None)["id"] == "default"
    monkeypatch.setenv("SALT_CONFIG_DIR", variable)
    assert (load_config("minion", None)["id"], load_config("minion", flag)["id"]) == ("variable", "flag")
    with pytest.raises(ConfigError, match="does not exist"):
        load_config("minion", f"{flag}-typo")


def test_what_acts_on_its_own_is_inherited_only_after_handover(folder):
    salt = folder(
        {
            "minion": "master: m\nmaster_port: 4506\nstartup_states: highstate\nlog_file: /x/log\nopen_mode: True",
            "minion.d/schedule.conf": "schedule: {nightly: {function: state.apply}}",
            "minion.d/_schedule.conf": "schedule: {__mine_interval: {}, saved: {function: state.apply}}",
            "minion_id": "web1",
        },
        "salt",
    )
    etc = folder({"minion": f"inherit: {salt}\nmaster_port: 4606\nopen_mode: null"})
    opts = load_config("minion", etc)
    assert (opts["id"], opts["master"], opts["master_port"]) == ("web1", "m", 4606)
    assert (opts["schedule"], opts["startup_states"], opts.paths.log) == ({}, "", "/var/log/natron/minion")
    assert opts["held_until_handover"] == ["schedule", "startup_states"]
    folder({"minion.d/handover.conf": "handover: true"})
    opts = load_config("minion", etc)
    assert (list(opts["schedule"]), opts["startup_states"]) == (["nightly"], "highstate")


def test_salts_own_places_are_never_used(folder):
    salts = {
        "pki_dir": "/etc/salt/pki/master",
        "cachedir": "/var/cache/salt/master",
        "sock_dir": "/var/run/salt/master",
        "log_file": "/var/log/salt/master",
        "pidfile": "/var/run/salt-master.pid",
    }
    paths = load_config("master", folder({"master": json.dumps(salts)})).paths
    assert all("/natron/" in path and "salt" not in path for path in paths[1:])


def test_chosen_places_are_honoured_under_root_dir(folder):
    paths = load_config("master", folder({"master": "root_dir: /r\nlog_file: /r/my.log\ncachedir: /big"})).paths
    assert (paths.log, paths.cache) == ("/r/my.log", "/r/big/natron/master")


def test_a_socket_can_be_bound_however_deep_the_root(folder, tmp_path):
    path = load_config("master", folder({"master": f"root_dir: {tmp_path / ('deep' * 50)}"})).paths.socket
    os.mkdir(os.path.dirname(path))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
    assert stat.S_ISSOCK(os.stat(path).st_mode)
    os.unlink(path)
    os.rmdir(os.path.dirname(path))


def test_making_an_inner_folder_keeps_the_state_folder_private(folder, tmp_path):
    paths = load_config("master", folder({"master": f"root_dir: {tmp_path}"})).paths
    paths.ensure(os.path.join(paths.state, "a", "b"))
    assert stat.S_IMODE(os.stat(paths.state).st_mode) == 0o700


def test_a_proxy_reads_its_own_drop_ins(folder):
    etc = folder({"proxy": "site: x", "proxy.d/r1/a.conf": "site: one", "proxy.d/r2/a.conf": "site: two"})
    assert [load_config("proxy", etc, {"id": name})["site"] for name in ("r1", "r2", "r3")] == ["one", "two", "x"]


@given(st.lists(st.text("ab./_ é", min_size=1), min_size=2, max_size=2, unique=True))
def test_each_proxy_id_has_its_own_folder_inside_the_state_folder(ids):
    one, other = (places.locate("proxy", "/etc", {"id": each, "root_dir": "/"}).state for each in ids)
    assert one != other
    assert os.path.dirname(one) == f"{places.STATE}/proxy"


def test_a_generated_id_survives_a_change_of_host_name(folder, tmp_path, monkeypatch):
    etc = folder({"minion": f"root_dir: {tmp_path}\nminion_id_lowercase: True\nminion_id_remove_domain: example.test"})
    for host in ("Web1.example.test", "renamed.example.test"):
        monkeypatch.setattr(socket, "getfqdn", lambda host=host: host)
        assert load_config("minion", etc)["id"] == "web1"
    assert os.listdir(etc) == ["minion"]


def test_the_masters_ssh_options_hold_unless_flags_give_others(tmp_path):
    (tmp_path / "master").write_text("ssh_options: [ProxyJump=gate]\n")
    opts = load_config("master", str(tmp_path))
    assert _ssh_options(flags.parse("ssh", []), opts)[0] == "ProxyJump=gate"
    assert "ProxyJump=gate" not in _ssh_options(flags.parse("ssh", ["--ssh-option=Port=1"]), opts)
