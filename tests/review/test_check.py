import shlex
from pathlib import Path

import pytest
import yaml

from tests.by_hand.check import SEEDS
from tests.support.terminal import Terminal

SOUND = """
    {% set port = salt['pillar.get']('web:port', 80) %}
    web:
      pkg.installed: []
      service.running:
        - watch: [file: /etc/web/web.conf]
    /etc/web/web.conf:
      file.managed:
        - source: [salt://web/{{ grains.os }}.conf, salt://web/web.conf]
        - template: jinja
        - port: {{ port }}
        - show_diff: false
    /etc/web:
      file.directory:
        - clean: true
        - require: [file: /etc/web/web.conf]
    shop:
      postgres_user.present:
        - createdb: true
        - retry: {attempts: 2}
    reload: {cmd.wait_script: [source: salt://web/web.conf, stateful: true]}
"""


@pytest.fixture
def web(sandbox):
    sandbox.write("states/top.sls", "base: {'*': [web]}")
    sandbox.write("states/web/web.conf", "listen {{ port }}\n")
    return sandbox.write("states/web/init.sls", SOUND)


def test_a_sound_tree_passes(web, natron, sandbox):
    assert natron("check", "-c", sandbox.config_dir) == (0, "Checked 3 files: 0 errors, 0 warnings, 0 notes\n", "")


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
@pytest.mark.parametrize("rule, seed", [each for each in SEEDS.values() if each[1]], ids=[*SEEDS][:-1])
def test_each_kind_of_fault_is_found_on_its_line(web, check, rule, seed, saved):
    text = web.read_text() + seed
    web.write_bytes(saved(text).encode())
    marked = [number for number, line in enumerate(text.split("\n"), 1) if line.endswith("#!")]
    said = check()
    assert said.status == 1
    assert said.found("error") in [[(rule, f"states/web/init.sls:{line}")] for line in marked]


@pytest.mark.parametrize(
    "sls, level, rule, line, hint",
    [
        ("/a:\n  file.managed:\n    - makedir: true", "error", "unknown-argument", 3, "Did you mean 'makedirs'?"),
        ("a:\n  postgres_user.present:\n    - db_pasword: x", "warning", "unknown-argument", 3, "'db_password'"),
        ("a:\n  mysql_user.absent:\n    - connection_hots: x", "warning", "unknown-argument", 3, "'connection_host'"),
        ("a:\n  pkg.instaled: []", "error", "unknown-function", 2, "Did you mean 'pkg.installed'?"),
        ("a:\n  module.run:\n    - test.pong: []", "error", "unknown-function", 3, "Did you mean 'test.ping'?"),
        ("/a:\n  file.managed:\n    - source: salt://web/web.cnf", "error", "missing-source", 3, "web/web.conf"),
        ("/a:\n  file.managed:\n    - mode: rw", "error", "invalid-argument", 3, ""),
        ("a:\n  test.nop:\n    - retry: {tries: 2}", "warning", "invalid-argument", 3, ""),
        ("#!yaml\na:\n  test.nop:\n    - name: '{{ grains.id }}'", "error", "unrendered-jinja", 4, "#!jinja|yaml"),
        ("# {{ salt['pillar.get']('web:prot') }}", "warning", "undefined-pillar", 1, "Did you mean 'web:port'?"),
        ("include: [wbe]", "error", "missing-sls", 1, ""),
        ("a: {file.absent: [name: /a]}\n/a/b: {file.managed: []}", "error", "path-conflict", 2, "twice"),
        ("a:\n  test.nop:\n    - unless: [fun: test.flase]", "error", "unknown-function", 3, "'test.false'"),
        ("a:\n  test.nop:\n    - name: __slot__:salt:test.eccho(a)", "error", "unknown-function", 3, "'test.echo'"),
        ("a:\n  module.run:\n    - test.echo: [txet: a]", "error", "unknown-argument", 3, "'text'"),
        ("/a:\n  file.managed:\n    - source: salt://top.sls\n    - template: jinja2", "error", "render-error", 4, ""),
        ("#!py\ndef run(:", "error", "render-error", 2, ""),
    ],
)
def test_findings_say_what_was_probably_meant(web, sandbox, check, sls, level, rule, line, hint):
    sandbox.set_pillar({"web": {"port": 8080}})
    sandbox.write("states/other.sls", sls)
    said = check("other")
    [finding] = said.data["findings"]
    assert (finding["level"], finding["rule"], finding["line"]) == (level, rule, line)
    assert hint in (finding["hint"] or "")
    assert (said.status, check("states/other.sls", "--strict").status) == (int(level == "error"), 1)


def test_faults_in_templates_pillars_and_unassigned_files_are_found_together(web, sandbox, check):
    sandbox.write("states/spare.sls", "a: {cmd.runn: []}")
    sandbox.write("states/web/web.conf", "listen\n{% if %}")
    sandbox.write("pillar/top.sls", "base: {'*': [broken]}")
    sandbox.write("pillar/broken.sls", "a: 1\nb: c: d")
    assert check().found("error") == [
        ("render-error", "pillar/broken.sls:2"),
        ("unknown-function", "states/spare.sls:1"),
        ("render-error", "states/web/web.conf:2"),
    ]


@pytest.mark.parametrize(
    "sls, level",
    [
        ("{% set mac = {} %}{{ mac.user }}", "warning"),
        ("{% if grains.os == 'Other' %}{% set rpm = 1 %}{% endif %}{{ rpm }}", "warning"),
        ("{{ never_set }}", "error"),
    ],
)
def test_a_file_that_nobody_asked_for_may_be_for_another_system(sandbox, check, sls, level):
    sandbox.write("states/mac.sls", sls)
    assert check().found(level) == check("mac").found("error") == [("render-error", "states/mac.sls:1")]


def test_what_is_spelt_out_is_an_error_though_other_data_is_unknown(sandbox, check):
    sandbox.write("states/top.sls", "base: {'*': [web], 'bsd*': [bsd, gone]}")
    sandbox.write("states/bsd.sls", "{{ grains.id }}:\n\tpkg.installed")
    sandbox.write(
        "states/web.sls",
        """\
        /a:
          file.managed:
            - source: salt://lost
            - mode: 999
            - dir_mode: {{ salt['cmd.run']('true') }}
        /b:
          file.managed:
            - source: salt://{{ 'lost' }}
        """,
    )
    said = check()
    assert said.found("error") == [
        ("render-error", "states/bsd.sls:2"),
        ("missing-source", "states/web.sls:3"),
        ("invalid-argument", "states/web.sls:4"),
    ]
    assert said.found("warning") == [("missing-sls", "states/top.sls:1"), ("missing-source", "states/web.sls:8")]


@pytest.mark.parametrize("function", ["append", "prepend", "blockreplace"])
def test_a_source_that_is_a_template_unless_told_is_rendered(sandbox, check, function):
    sandbox.write("states/block", "{% if %}")
    sandbox.write("states/a.sls", f"/a: {{file.{function}: [source: 'salt://block']}}")
    sandbox.write("states/b.sls", f"/a: {{file.{function}: [source: 'salt://block', template: null]}}")
    assert (check("a").found(), check("b").found()) == ([("render-error", "states/block:1")], [])


def test_given_grains_choose_the_branch(sandbox, check):
    sandbox.write("states/os.sls", "{% if grains.os == 'FreeBSD' %}\na: {pkg.nope: []}\n{% endif %}")
    sandbox.write("bsd.json", '{"bsd1": {"id": "bsd1", "os": "FreeBSD"}}')
    said = check("--grains", "bsd.json")
    assert (said.found(), said.data["minions"]) == ([("unknown-function", "states/os.sls:2")], ["bsd1"])
    assert check().found() == []


def test_what_depends_on_a_command_is_never_an_error(sandbox, check):
    sandbox.write("states/a.sls", "/a:\n  file.managed:\n    - mode: {{ salt['cmd.run']('stat').split()[0] }}")
    said = check()
    assert (said.status, said.found(), said.found("note")) == (0, [], [("not-run", "states/a.sls:3")])


def test_a_requisite_may_be_on_a_state_that_only_a_command_would_show(sandbox, check):
    sandbox.write("states/made.sls", "{% for each in salt.cmd.run('ls') %}{{ each }}: test.nop{% endfor %}")
    sandbox.write("states/a.sls", "include: [made]\nlast: {test.nop: [require: [first]]}")
    assert check("a").found() == check("a").found("warning") == [("dangling-requisite", "states/a.sls:2")]


def test_custom_states_are_known_by_their_text(sandbox, check):
    sandbox.write("states/_states/mine.py", "raise SystemExit\ndef kept(name, colour=None): pass")
    sandbox.write("states/a.sls", "a: {mine.kept: [colour: red]}\nb: {mine.kept: [color: red]}")
    assert check().found() == [("unknown-argument", "states/a.sls:2")]


def test_secrets_are_masked_in_findings(sandbox, check):
    sandbox.configure(secret_pillar_keys=["password"])
    sandbox.set_pillar({"password": "hunter2hunter2"})
    sandbox.write("states/a.sls", "/a: {file.managed: [mode: {{ pillar.password }}]}")
    said = check()
    assert "**********" in said.out
    assert "hunter2" not in said.out


def test_sarif_points_at_the_line(sandbox, natron):
    sandbox.write("states/my web/init.sls", "/a:\n  file.managed:\n    - source: salt://{x}")
    log = natron("check", "-c", sandbox.config_dir, "--out", "sarif").data
    [run] = log["runs"]
    [result] = run["results"]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "missing-source"
    assert result["message"]["text"].startswith("salt://{{x}} is not")
    place = {"artifactLocation": {"uri": "states/my%20web/init.sls"}, "region": {"startLine": 3}}
    assert result["locations"] == [{"physicalLocation": place}]


def test_the_pre_commit_hook_checks_the_repository(sandbox, natron, monkeypatch):
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    sandbox.write("work/web.sls", "a: {pkg.instaled: []}")
    monkeypatch.chdir(sandbox.work)
    said = natron(*shlex.split(hook["entry"])[1:], *hook["args"], "-c", sandbox.config_dir)
    assert (said.status, said.out.partition(": State")[0]) == (1, "web.sls:1: error")


def test_a_masters_folder_needs_no_running_master(web, sandbox, check):
    (sandbox.config_dir / "minion").rename(sandbox.config_dir / "master")
    sandbox.write("conf/minion", f"id: web1\nroot_dir: {sandbox.root}\nmaster: 127.0.0.1\ngrains: {{fun: pkg.nope}}")
    web.write_text("a: {{ grains.fun }}")
    said = check()
    assert (said.found(), said.data["minions"]) == ([("unknown-function", "states/web/init.sls:1")], ["web1"])


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "nothing to check"),
        (["--file-root", "nowhere"], "nowhere is not a folder"),
        (["--grains", "nowhere"], "There is no file nowhere"),
        (["--pillar", "5"], "takes a dictionary"),
        (["--local", "--target", "*"], "cannot go with --local"),
        (["--out", "jsno"], "jsno"),
    ],
)
def test_misuse_names_its_cause(check, words, cause):
    said = check(*words)
    assert said.status > 0
    assert cause in said.err


@pytest.mark.parametrize(
    "state, stops",
    [
        ("file.managed: [contents: a, mdoe: 600]", True),
        ("file.managed: [contents: a, flavour: mint]", False),
        ("file.directory: [clean: true, flavour: mint]", True),
        ("file.tidied: [flavour: mint]", True),
        ("cmd.run: [unles: 'true']", True),
    ],
)
def test_an_unknown_argument_that_stops_a_run_is_an_error(sandbox, check, state, stops):
    [result] = sandbox.apply(f"@WORK@/a: {{{state}}}", test=True).values()
    assert (result["result"] is False) is stops
    [finding] = check("sandbox").data["findings"]
    assert (finding["rule"], finding["level"]) == ("unknown-argument", "error" if stops else "warning")


def test_the_keywords_that_a_state_hands_on_are_known(sandbox, check):
    sandbox.write("states/a.sls", "a: {pip.installed: [no_deps: true, pre_release: true]}")
    [finding] = check("a").data["findings"]
    assert finding["hint"] == "Did you mean 'pre_releases'?"


def test_a_terminal_gets_colours_and_not_their_codes(sandbox):
    sandbox.write("states/a.sls", "a: file.manged")
    with Terminal("check", "-c", sandbox.config_dir, "a", columns=300) as terminal:
        assert terminal.finish() == 1
    assert "a.sls:1: error: State 'file.manged' is not available" in terminal.text
    assert b"\x1b[0;1;31merror" in terminal.raw
