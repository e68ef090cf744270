import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.review.migration import texts
from natron.review.migration.declarations import declarations, entries, has_data


@pytest.fixture
def migrate(sandbox, natron):
    def run(master="", out="json"):
        roots = f"file_roots: {{base: [{sandbox.root}/states]}}\npillar_roots: {{base: [{sandbox.root}/pillar]}}"
        sandbox.write("etc/salt/master", f"root_dir: {sandbox.root}\n{roots}\n")
        sandbox.write("etc/salt/minion", "# Nothing is set.\n")
        sandbox.write("etc/salt/master.d/site.conf", master)
        return natron("check", "--migrate", "etc/salt", f"--out={out}")

    return run


def by_line(said, file):
    found = {}
    for each in said.data["findings"]:
        if each["file"] == file:
            found[each["line"]] = found.get(each["line"], "") + f"{each['level']}: {each['message']} {each['hint']}\n"
    return found


def assert_says(said, file, expected):
    found = by_line(said, file)
    assert sorted(found) == sorted(expected), found
    assert all(words in found[line] for line, words in expected.items()), found


def test_a_plain_install_has_nothing_in_the_way(migrate, sandbox):
    assert "no SLS file" in migrate().data["verdict"]
    sandbox.write("states/a.sls", "vim: pkg.installed")
    said = migrate("auto_accept: false")
    assert (said.status, said.data["findings"]) == (0, [])
    assert migrate(out="text").out.endswith("This site runs unchanged.\n")


def test_every_setting_that_differs_is_listed(migrate):
    said = migrate("""
        order_masters: true
        open_mode: true
        pillar_cache: true
        auto_acept: true
        ret_port: many
        fileserver_backend: [roots, s3fs]
        ext_pillar: [cmd_json: 'true', vault: {token: hunter2}]
        event_return: mongo
        reactor: ['salt/auth': [salt://r.sls]]
        schedule: {tidy: {function: cloud.profile, days: 1}}
        external_auth: {pam: {}, yubico: {}}
        nodegroups: {web: 'web*'}
    """)
    expected = ["error: 'order_masters' is not", "error: 'open_mode' is not", "note: 'pillar_cache' has no effect"]
    expected += ["Did you mean 'auto_accept'?", "error: 'ret_port' must be", "s3fs", "no external pillar 'vault'"]
    expected += ["no returner 'mongo'", "until the handover", "salt-cloud", "no login system 'yubico'"]
    assert_says(said, "etc/salt/master.d/site.conf", dict(enumerate(expected, 1)))
    assert said.status == 1
    assert "hunter2" not in said.out


def test_functions_are_found_in_branches_that_this_machine_never_takes(migrate, sandbox):
    sandbox.write(
        "states/a.sls",
        """
        {% if grains.os == 'Other' %}
        {% set zone = salt['boto_ec2.get_zones']() %}
        {# salt['commented.out']() #}
        vm:
          virt.running:
            - cpu: 2
        short:
          zfs:
            - filesystem_present
        call:
          module.run:
            - zpool.scrub: [tank]
        /etc/link:
          file.symlink:
            - force: true
        {% endif %}
        made:
          {{ 'lxc' }}.present: []
        /etc/text:
          file.managed:
            - contents: |
                not.astate:
        """,
    )
    sandbox.write("states/reactor/r.sls", "a:\n  local.test.ping: []\nb:\n  runner.virt.init: []")
    said = migrate()
    expected = {2: "boto_ec2.get_zones", 5: "virt.running", 9: "zfs.filesystem_present", 12: "zpool.scrub"}
    assert_says(said, "states/a.sls", expected | {14: "note: file.symlink with force", 18: "lxc.present"})
    assert_says(said, "states/reactor/r.sls", {4: "Runner 'virt.init'"})


def test_custom_modules_are_read_and_not_run(migrate, sandbox):
    sandbox.write("states/_modules/fine.py", "import os, salt.utils.files\nraise SystemExit(salt.utils.files.fopen)")
    sandbox.write(
        "states/_modules/needy.py",
        """
        import salt.utils.vmware
        from salt.utils import files as tools
        import no_such_library
        def f():
            salt.utils.platform.nope()
            __salt__["fine.nope"], __salt__["test.ping"], __salt__["needy.f"]
            __utils__["lxc.version"], __utils__["files.fopen"]
            tools.fopen, tools.nope
            __salt__["test.echo"](txet="a")
        """,
    )
    sandbox.write("states/_executors/mine.py", "")
    said = migrate()
    assert_says(said, "states/_modules/fine.py", {})
    assert_says(said, "states/_executors/mine.py", {1: "error: Natron does not load"})
    expected = {1: "warning: salt.utils.vmware is", 3: "no_such_library", 5: "error: salt.utils.platform.nope"}
    expected |= {6: "fine.nope", 7: "salt.utils.lxc", 8: "error: salt.utils.files.nope", 9: "no argument 'txet'"}
    assert_says(said, "states/_modules/needy.py", expected)


def test_states_and_cron_entries_that_use_salt_are_listed(migrate, sandbox):
    sandbox.write(
        "states/a.sls",
        """
        salt-minion:
          service.running: []
        hourly:
          cron.present:
            - name: salt-call state.apply token=hunter2
        agent:
          pkg.latest:
            - name: {{ 'salt' ~ '-master' }}
        /etc/motd:
          file.managed:
            - source: salt://a.sls
        """,
    )
    sandbox.write("etc/cron.d/ping", "# salt-call is slow\n0 * * * * root salt '*' test.ping\n1 * * * * root true")
    sandbox.write("var/spool/cron/crontabs/root", "@daily /usr/bin/salt-run jobs.list_jobs")
    said = migrate()
    assert [place for rule, place in said.found() if rule == "uses-salt"] == [
        "etc/cron.d/ping:2",
        *(f"states/a.sls:{line}" for line in (1, 5, 7)),
        "var/spool/cron/crontabs/root:1",
    ]
    assert "hunter2" not in said.out


@pytest.mark.parametrize(
    "line",
    ["source: salt://a/b.conf", "a pinch of salt in a.dish", "repo: salt-master-formula", "host: salt-master.lan"],
)
def test_other_uses_of_the_word_are_left_alone(line):
    assert texts.salt_mention(texts.Block(1, [line])) is None


def test_a_folder_that_is_not_salts_is_refused(natron):
    said = natron("check", "--migrate", ".")
    assert (said.status, "has no master, minion or proxy config" in said.err) == (64, True)


def errors(said):
    return [place for _, place in said.found("error")]


def test_one_command_installs_what_the_site_needs(migrate, sandbox):
    sandbox.write("states/a.sls", "tank: zfs.filesystem_present\nexample.org:\n  acme.cert: []")
    said = migrate()
    assert (said.status, said.data["install"]) == (1, "natron extension install acme zfs")
    assert "only extensions" in said.data["verdict"]
    sandbox.write("states/b.sls", "a:\n  lxc.present: []")
    said = migrate("ext_pillar: [vault: {}]")
    assert said.data["verdict"].startswith("This site needs changes: 1 error")
    assert said.data["install"].endswith("&& natron extension install --on-master vault")


def test_an_extension_of_the_masters_own_minion_counts(migrate, sandbox):
    sandbox.write("states/a.sls", "example.org:\n  acme.cert: []")
    home = "var/lib/natron/minion/extensions/v1/saltext-acme"
    sandbox.write(f"{home}/saltext_acme-1.dist-info/entry_points.txt", "[salt.loader]\nacme = saltext.acme")
    sandbox.write(f"{home}/saltext/acme/states/acme.py", "import salt.nope\ndef cert(name): salt.nope.f()")
    assert migrate().data["verdict"] == "This site runs unchanged."


_FILE = "/f:\n  file.managed:\n    - "
_STOPS = {
    "a slip in an argument": f"{_FILE}requires: [a]",
    "a value that Natron refuses": f"{_FILE}makedirs: perhaps",
    "a template that is not UTF-8": "/d:\n  file.recurse: [{source: 'salt://{{ slspath }}/wide'}, template: jinja]",
    "a template engine": f"{_FILE}template: cheetah",
    "a Python template": f"{_FILE}template: py\n    - source: salt://a/code",
    "a wrong hash": f"{_FILE}source: salt://a/code\n    - source_hash: md5={'0' * 32}",
    "a requisite with no name": f"{_FILE}require: [{{pkg: [a, b]}}]",
    "a function in a guard": f"{_FILE}unless:\n      - fun: lxc.exists",
    "a keyword of a call": "{{ salt['test.echo'](txet='a') }}",
    "a keyword in module.run": "a:\n  module.run:\n    - test.echo:\n      - txet: {{ a }}",
    "a runner by name": "{% do salt.saltutil.runner('lxc.list') %}",
    "a beacon": "nope:\n  beacon.present: []",
    "a refused difference": "a:\n  docker_image.present:\n    - sls: b",
    "an extended state": "extend:\n  a:\n    lxc.present: []",
}


@pytest.mark.parametrize("text", _STOPS.values(), ids=_STOPS)
def test_what_stops_natron_is_found_in_a_file_that_does_not_render_here(migrate, sandbox, text):
    sandbox.write("states/a/wide/page", "café {{ 1 }}".encode("latin-1"))
    sandbox.write("states/a/code", "def run():\n    return __salt__['lxc.list']()")
    sandbox.write("states/a/init.sls", f"{{% set a = pillar.private.key %}}\n{text}")
    said = migrate()
    assert (said.status, len(errors(said))) == (1, 1)
    assert "unchanged" not in said.data["verdict"]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("states/a.sls", "#!cheetah|yaml\na: b", 1),
        ("states/a.sls", "#!mako|yaml\na:\n  local.test.ping:\n    - tgt: ${data['id']}", 1),
        ("states/a.sls", "#!py\ndef run():\n    return {'a': {'lxc.present': [{'size': 1}]}}", 3),
        ("states/a.sls", "#!pyobjects\nfrom salt://m.sls import Own\nOwn.get()\nLxc.present('a')", 4),
        ("states/a.sls", "#!mako|yaml\n% if False:\na: ${salt['lxc.list']()}\n% endif", 3),
        ("states/m.jinja", "{% macro m(a) %}\n{{ a }}:\n  pkg.installed: []\n  lxc.present: []\n{% endmacro %}", 4),
        ("states/_utils/own/part.py", "import salt.nope\nsalt.nope.f()", 2),
        ("states/_modules/own.py", "import zmq", 1),
        ("pillar/a.sls", "a: b\nmine_functions:\n  lxc.list: []", 2),
        ("pillar/a.sls", "beacons:\n  nope: [interval: {{ a }}]", 1),
        ("etc/salt/master.d/more.conf", "secrets: {driver: keyring}", 1),
        ("etc/salt/master.d/more.conf", "master_tops: {reclass: {}}", 1),
    ],
)
def test_other_places_that_name_what_natron_lacks(migrate, sandbox, path, text, line):
    sandbox.write("states/_utils/own/__init__.py", "")
    sandbox.write(path, text)
    assert errors(migrate()) == [f"{path}:{line}"]


_HARMLESS = {
    "Mako": "#!mako|yaml\n% if False:\n/a:\n  file.managed:\n    - mode: ${mode}\n% endif",
    "behind a renderer": "#!jinja|own\nrules:\n  verbs:\n    - get\n  tls.crt: []",
    "data": "node:\n  id: 1\n  roles:\n    - mx\n  network.ip_addrs: []",
    "a second top file": "base:\n  local:\n    - roles/web",
    "keywords of a custom state": "a:\n  own.done:\n    - match: a\n    - requires: b",
    "arguments of Salt's": "a:\n  cmd.run: [use_vt: true]\n  pkgrepo.managed: [refresh_db: true]",
    "shared arguments": "{% if false %}{{ salt.git.fetch('/a', user=b) ~ salt.file.replace('/a', 'b', c) }}{% endif %}",
    "an old argument": "/f:\n  file.patch: [source: /p, hash: md5=0]",
    "a stand-in": "{% set a = salt.cmd.run('x') %}\na:\n  {{ a }}.present: []\n  {{ (a ~ 'b')|lower }}.c: []",
    "a stand-in in a call": "{{ salt[salt.cmd.run('x') ~ '.a']() }}",
    "images": "/d:\n  file.recurse: [source: 'salt://d', template: jinja]",
    "comments": "# salt['lxc.list']()\n{% raw %}# {{ salt.lxc.list() }}{% endraw %}",
    "a word": f"{_FILE}contents: |\n        prereq stateful\n        - listen: 80\n    - stateful: false",
}


@pytest.mark.parametrize("text", _HARMLESS.values(), ids=_HARMLESS)
def test_no_false_alarm(migrate, sandbox, text):
    sandbox.write("states/_renderers/own.py", "def render(data, *args, **kwargs): return {}")
    sandbox.write("states/_states/own.py", "def done(name, **kwargs): return kwargs['requires']")
    sandbox.write("states/d/logo.png", b"\x89PNG\r\n\x1a\n\0\0{{")
    sandbox.write("states/d/old.txt", "café".encode("latin-1"))
    sandbox.write("states/a.sls", text)
    said = migrate()
    assert (said.status, said.found()) == (0, [])
    assert "not_run" not in said.out.lower() and not re.search("prereq|stateful|listen", said.out)


def test_what_the_site_allows_for_or_means_for_windows_is_a_warning(migrate, sandbox):
    sandbox.write("states/a.sls", "{% if 'lxc.list' in salt %}{{ salt['lxc.list']() }}{% endif %}")
    sandbox.write("states/b.sls", "git: pkg.installed\njq:\n  chocolatey.installed: []")
    said = migrate()
    assert (said.status, len(said.found("warning"))) == (0, 2)
    assert said.data["verdict"] == "This site runs unchanged, apart from its Windows hosts."


def test_a_minion_with_a_master_gives_no_verdict_on_trees(natron, sandbox):
    sandbox.write("alone/minion", f"root_dir: {sandbox.root}\nmaster: salt")
    said = natron("check", "--migrate", "alone")
    assert (said.status, "unchanged" in said.out) == (0, False)


@given(st.text("ab.:- \n{}%[]'#|"))
def test_any_text_can_be_read_for_states(text):
    tops = entries(text, "a.sls")
    assert has_data(tops) in (True, False)
    assert all(1 <= each.line <= text.count("\n") + 1 for each in declarations(tops))


def test_a_fault_stops_the_site_only_where_this_machine_meets_it(migrate, sandbox):
    sandbox.write("states/a.sls", "a: {{ 1 + }}")
    sandbox.write("states/b.sls", "b: {{ pillar.private }}")
    assert migrate().data["verdict"] == "This site runs unchanged, apart from 1 file that Salt cannot compile either."
    sandbox.write("states/top.sls", "base: {'*': [a, b]}")
    sandbox.write("pillar/top.sls", "base: {'*': [p]}")
    assert errors(migrate()) == ["states/a.sls:1"]
    sandbox.write("pillar/p.sls", "{% import_yaml 'private.yaml' as p %}")
    assert errors(migrate()) == ["states/a.sls:1"]
    sandbox.write("pillar/p.sls", "p: {{ 'no date' | strftime }}")
    assert errors(migrate()) == ["pillar/p.sls:1", "states/a.sls:1"]


def test_an_optional_library_that_the_site_needs_must_be_installed(migrate, sandbox, monkeypatch):
    sandbox.write("states/a.sls", "#!mako|yaml\na: test.nop")
    monkeypatch.setitem(sys.modules, "mako", None)
    assert errors(migrate()) == ["states/a.sls:1"]


def test_a_fallback_import_and_a_runners_own_functions_are_no_errors(migrate, sandbox):
    sandbox.write(
        "states/_runners/own.py",
        """
        import salt.loader
        try:
            from salt.utils.path import which
        except ImportError:
            from salt.nope import which
        def f():
            __salt__ = salt.loader.minion_mods(__opts__)
            return which(__salt__["grains.get"]("a"))
        """,
    )
    assert errors(migrate()) == []
