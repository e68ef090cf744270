import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.review.lsp.cursor import declared_ids, spot_at
from natron.review.lsp.layout import find_layout
from tests.support.editor import Editor
from tests.support.master import NATRON

SECRETS = ("hunter2-secret", "other-s3cret", "hQEMAciphertext", "marked")
SITE = {
    "salt/top.sls": "base:\n  '*': [base, web]\n",
    "salt/base.sls": "tools:\n  pkg.installed:\n    - name: curl\n/etc/motd:\n  file.managed:\n    - contents: hi\n",
    "salt/web/init.sls": "include: [.config]\nnginx:\n  service.running:\n    - require: [pkg: tools]\n",
    "salt/web/config.sls": (
        "{% from 'web/map.jinja' import web %}\nconf:\n  file.managed:\n    - name: {{ web.path }}\n"
        "    - source: salt://web/files/site.conf\n    - template: jinja\n"
    ),
    "salt/web/map.jinja": "{% set web = {'path': '/etc/site.conf'} %}\n",
    "salt/web/files/site.conf": "listen {{ pillar.web.port }}\n",
    "salt/db.sls": "{% if grains.id == 'db1' %}\npostgres:\n  pkg.installed\n{% endif %}\n",
    "salt/orch/deploy.sls": "",
    "salt/_states/acme.py": (
        "import os\nos.mkdir(os.environ['MARK'])\n\ndef tuned(name, level=1):\n    'Tune the acme.'\n"
    ),
    "pillar/top.sls": "base:\n  '*': [common, web, keys]\n  'db*': [db]\n",
    "pillar/common.sls": "web:\n  port: 80\n",
    "pillar/web.sls": f"web:\n  port: 8080\n  password: {SECRETS[0]}\n  dsn: user/{SECRETS[0]}@db\n  token: ab1cd2\n",
    "pillar/keys.sls": (
        f"#!yaml|gpg\nsealed: |\n  -----BEGIN PGP MESSAGE-----\n  {SECRETS[2]}\n  -----END PGP MESSAGE-----\n"
    ),
    "pillar/db.sls": (
        f"db:\n  size: 3\n  password: {SECRETS[1]}\n  copy: {SECRETS[0]}\ninclude: [nested: {{key: 'db:safe'}}]\n"
    ),
    "pillar/nested.sls": f"word: {SECRETS[3]}\n",
}
WEB = "salt/web/init.sls"


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def start(folder, *flags, **how):
    settings = {"id": "web1", "root_dir": f"{folder.parent}/machine", "secret_pillar_keys": ["db:safe"]}
    own = write(folder.parent / "machine", {"tmp/.keep": "", "minion": json.dumps(settings)})
    env = os.environ | {"NATRON_CONFIG_DIR": str(own), "TMPDIR": str(own / "tmp"), "MARK": str(folder / "ran")}
    return Editor(folder, [NATRON, "lsp", *flags], env=env, **how)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("lsp") / "my sité", SITE)
    with start(folder) as editor:
        assert editor.findings(WEB, SITE[WEB]) == []
        yield editor
    assert (editor.status, editor.messages) == (0, [])
    assert os.listdir(folder.parent / "machine/tmp") == [".keep"]
    assert {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()} == SITE
    assert not (folder / "ran").exists()


@pytest.fixture
def editor(running):
    yield running
    running.close()


def places(diagnostics):
    return [(each.code, each.range.start.line + 1) for each in diagnostics]


def test_an_unsaved_text_has_the_findings_that_check_gives_once_it_is_saved(editor, natron, tmp_path):
    text = (
        "include: [.config]\nnginx:\n  service.running:\n    - enabel: true\n    - require: [pkg: tools]\n"
        "    - watch: [file: cnof]\nx:\n  file.managed:\n    - name: /etc/motd\n    - source: salt://web/nope\n"
    )
    found = editor.findings(WEB, text)
    write(tmp_path, SITE | {WEB: text})
    said = natron("check", "--file-root=salt", "--pillar-root=pillar", "--id=web1", "--out=json").data["findings"]
    assert places(found) == [(each["rule"], each["line"]) for each in said if each["file"] == WEB]
    assert {"unknown-argument", "dangling-requisite", "missing-source"} <= {each.code for each in found}
    assert "Did you mean 'enable'?" in found[0].message
    assert editor.findings(WEB, SITE[WEB]) == []


def test_a_half_written_file_keeps_its_other_findings(editor):
    text = "a:\n  pkg.instaled: []\n"
    assert places(editor.findings(WEB, text)) == [("unknown-function", 2)]
    assert places(editor.findings(WEB, f"# new\n{text}{{% if ")) == [("render-error", 4), ("unknown-function", 3)]


def test_positions_count_utf16_units_and_crlf(editor):
    text = "# é\r\n'😀😀': {service.running: [enabel: true]}\r\n"
    [found] = editor.findings(WEB, text)
    assert (found.range.start.line, found.range.start.character, found.range.end.character) == (1, 27, 33)
    item = editor.complete(WEB, "# \f\r\n'😀😀': {service.running: [ena‸]}\r\n")["enable"].text_edit
    assert (item.range.start.line, item.range.start.character, item.range.end.character) == (1, 27, 30)
    assert item.new_text == "enable: "


def test_an_edit_shows_in_the_files_that_it_breaks_until_it_is_closed(editor):
    editor.type("pillar/common.sls", "")
    editor.type("pillar/web.sls", "web: {}\n")
    editor.until(lambda: editor.rules("salt/web/files/site.conf") == [("render-error", 1)])
    editor.close()
    editor.until(lambda: editor.rules("salt/web/files/site.conf") == [])


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("salt/web/map.jinja", "\n{% set web = nothing.here %}", ("render-error", 2)),
        ("salt/web/files/site.conf", "\n{{ pillar.web.prot }}", ("render-error", 2)),
        ("salt/top.sls", "base:\n  '*': [base, wbe]\n", ("missing-sls", 2)),
        ("salt/not-yet-saved.sls", "a:\n  pkg.instaled: []\n", ("unknown-function", 2)),
        ("salt/orch/deploy.sls", "\n{% if %}", ("render-error", 2)),
        ("pillar/web.sls", "a: 1\n\tb: 2\n", ("render-error", 2)),
        ("pillar/db.sls", "a: 1\n\tb: 2\n", ("render-error", 2)),
    ],
)
def test_every_kind_of_file_has_findings(editor, path, text, expected):
    assert places(editor.findings(path, text)) == [expected]


def test_no_code_of_the_tree_runs(editor):
    mark = editor.folder / "ran"
    assert places(editor.findings(WEB, f"{{% do salt['cmd.run']('touch \"{mark}\"') %}}")) == [("not-run", 1)]
    assert places(editor.findings(WEB, f"#!py\nopen('{mark}', 'w')\n")) == [("not-run", 1)]
    editor.type("pillar/db.sls", f"#!py\nopen('{mark}', 'w')\n")
    assert "web" in editor.complete(WEB, "{{ pillar['‸")
    assert not mark.exists()


def test_a_template_that_never_ends_gives_way_to_the_next_edit(editor):
    endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}\n"
    assert "pkg.installed" in editor.hover(WEB, endless + "a:\n  pkg.inst‸alled")
    assert editor.findings(WEB, SITE[WEB]) == []


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("a:\n  file.man‸", {"file.managed", "acme.tuned"}, {"file.read"}),
        ("a:\n  file.managed:\n    - name: /x\n{% if x %}\n    - ‸", {"source", "require", "unless"}, {"name"}),
        ("a:\n  file:\n  - ‸", {"managed"}, {"source"}),
        ("a:\n  file:\n  - managed\n  - so‸", {"source"}, {"managed"}),
        ("extend:\n  a:\n    acme.tuned:\n      - ‸", {"level"}, set()),
        ("extend:\n  ‸", {"tools"}, {"pkg"}),
        ("b: pkg.latest\na:\n  cmd.run:\n    - require:\n      - pkg: ‸\n{% if", {"tools", "b"}, {"conf"}),
        ("a:\n  cmd.run:\n    - watch: [pkg: tools, ‸]", {"file", "sls", "conf"}, set()),
        ("a:\n  cmd.run:\n    - require:\n      - sls: ‸", {"base", "web.config"}, {"top"}),
        ("include:\n  - .‸", {".config"}, {"base"}),
        ("a:\n  module.run:\n    - file.read:\n      - ‸", {"path"}, {"require"}),
        ("{{ salt['gr‸", {"grains.get"}, {"file.managed"}),
        ("{% set a = salt.grains.filter_by({'a': f(1)}, me‸) %}", {"merge"}, set()),
        ("{{ salt['pillar.get']('web:‸') }}", {"port", "password"}, {"web"}),
        ("{{ pillar.get('db', {}).get('‸", {"size"}, {"port"}),
        ("a:\n  file.managed:\n    - contents_pillar: web:p‸", {"port"}, {"web"}),
        ("a:\n  file.managed:\n    - source: salt://‸", {"web/files/site.conf"}, set()),
        ("a:\n  file.managed:\n    - source: salt://{{ tpldir }}/f‸", {"{{ tpldir }}/files/site.conf"}, set()),
        ("{% from './‸", {"./map.jinja"}, {"./base.sls"}),
    ],
)
def test_completion(editor, text, offered, withheld):
    labels = editor.complete(WEB, text).keys()
    assert offered <= labels and not withheld & labels


@pytest.mark.parametrize(
    "text", ["a‸", "a:\n  # file.‸", "a:\n  cmd.run:\n    - name: |\n        cp salt.‸", "a:\n  cmd.run:\n    - cwd: ‸"]
)
def test_nothing_is_offered_in_plain_text(editor, text):
    assert editor.complete(WEB, text) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a:\n  service.run‸ning: []", "Arguments: `name` (required)"),
        ("a:\n  service.run‸ning: []", "```yaml\nnginx:\n  service.running:\n"),
        ("a:\n  acme.tu‸ned: []", "Tune the acme."),
        ("a:\n  file.managed:\n    - maked‸irs: true", "`makedirs` of **file.managed** (default False)"),
        ("a:\n  file.managed:\n    - watch_‸in: []", "Give each target a `watch`"),
        ("a:\n  cmd.run:\n    - require:\n      - pkg: cu‸rl", "`pkg.installed` `curl`, at `salt/base.sls:2`"),
        ("{{ salt.grains.g‸et('os') }}", "**grains.get**"),
        ("{{ pillar.web.po‸rt }}", "for `web1`, set at `pillar/web.sls:2`\n\n```yaml\nport: 8080\n```"),
        ("{{ pillar['db']['si‸ze'] }}", "for other minions"),
    ],
)
def test_hover(editor, text, expected):
    assert expected in editor.hover(WEB, text)


def test_no_secret_is_shown(editor):
    shown = [
        editor.hover(WEB, f"{{{{ pillar.{key}‸ }}}}") for key in ("web", "web.password", "sealed", "db", "db.copy")
    ]
    for lead in ("", "web:", "db:"):
        shown += [each.documentation.value for each in editor.complete(WEB, f"{{{{ salt.pillar.get('{lead}‸").values()]
    assert all("**********" in text for text in shown[:5])
    assert not [secret for secret in (*SECRETS, "ab1cd2", "ENCRYPTED") if secret in "".join(shown)]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (WEB, "include:\n  - .con‸fig", ["salt/web/config.sls:1"]),
        (WEB, "include:\n  - base: ba‸se", ["salt/base.sls:1"]),
        (WEB, "include: [noth‸ing]", []),
        ("salt/top.sls", "base:\n  '*':\n    - w‸eb", [f"{WEB}:1"]),
        ("pillar/top.sls", "base:\n  '*':\n    - w‸eb", ["pillar/web.sls:1"]),
        (WEB, "a:\n  cmd.run:\n    - watch:\n      - file: /etc/m‸*", ["salt/base.sls:5"]),
        (WEB, "\nnew:\n  pkg.latest: []\na:\n  cmd.run:\n    - require: [n‸ew]\n{% if", [f"{WEB}:2"]),
        (WEB, "extend:\n  co‸nf:\n    file.managed: []", ["salt/web/config.sls:3"]),
        (WEB, "  - source: sa‸lt://{{ slspath }}/files/site.conf?saltenv=base", ["salt/web/files/site.conf:1"]),
        (WEB, "a:\n  cmd.run:\n    - require: [pkg: post‸gres]", ["salt/db.sls:2"]),
        (WEB, "  - source: salt://web/fi‸les/{{ site.name }}.conf", ["salt/web/files/site.conf:1"]),
        (WEB, "  - source: salt://../pill‸ar/web.sls", []),
        (WEB, '{%- from tplroot ~ "/map.ji‸nja" import web with context %}', ["salt/web/map.jinja:1"]),
        ("salt/web/files/site.conf", "{% import '../m‸ap.jinja' as map %}", ["salt/web/map.jinja:1"]),
        (WEB, "{{ salt['pillar.get']('web:po‸rt', 1) }}", ["pillar/web.sls:2", "pillar/common.sls:2"]),
        (WEB, "{{ pillar.db.si‸ze }}", ["pillar/db.sls:2"]),
    ],
)
def test_definition(editor, path, text, expected):
    assert editor.definition(path, text) == expected


def test_an_unsaved_pillar_file_gives_its_keys(editor):
    editor.type("pillar/common.sls", "\nfresh: 1\n")
    assert editor.definition(WEB, "{{ pillar.fre‸sh }}") == ["pillar/common.sls:2"]


def test_options_name_the_trees_and_minions_and_changes_on_the_disk_are_seen(tmp_path):
    sls = "{% if grains.os == 'FreeBSD' %}\n/x: {file.managed: [source: salt://app/x]}\n{% endif %}\n"
    fleet = json.dumps({"a": {"os": "Debian"}, "b": {"os": "FreeBSD"}})
    files = {"one/top.sls": "base: {'*': [app]}", "formula/init.sls": sls, "fleet.json": fleet, "stray.sls": ""}
    folder = write(tmp_path / "site", files)
    (folder / "one/app").symlink_to("../formula")
    with start(folder, "--stdio", "--grains=fleet.json", options={"file-root": ["one"]}) as editor:
        [found] = editor.findings("formula/init.sls", "\n" + sls)
        assert places([found]) == [("missing-source", 3)] and "(on b)" in found.message and editor.watchers
        write(folder, {"formula/x": ""})
        editor.saw_change("formula/x")
        editor.until(lambda: editor.rules("formula/init.sls") == [])
        editor.type("stray.sls", "")
        editor.until(lambda: editor.messages)
        assert "stray.sls is not checked" in editor.messages[0]
        editor.shut_down()
        assert os.listdir(tmp_path / "machine/tmp") == [".keep"]


def test_a_wrong_option_is_told_and_a_signal_leaves_nothing_behind(tmp_path):
    with start(write(tmp_path / "site", {"a.sls": ""}), options={"file_root": "x"}, has_workspace=False) as editor:
        assert editor.hover("a.sls", "a:\n  pkg.inst‸alled") is None
        assert "no initialization option 'file_root'\nHint: Did you mean 'file-root'?" in editor.messages[0]
        editor.terminate()
    assert (editor.status, os.listdir(tmp_path / "machine/tmp")) == (143, [".keep"])


def test_without_pygls_the_extra_is_named():
    script = "import sys; sys.modules['lsprotocol'] = None; from natron.cli.main import main; exit(main(['lsp']))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 1 and "natron[lsp]" in done.stderr


@pytest.mark.parametrize(
    ("opened", "files", "states", "pillars"),
    [
        ("", "top.sls pillar/top.sls web/top.sls", {"base": [""]}, ["pillar"]),
        ("", "srv/salt/top.sls srv/pillar/top.sls", {"base": ["srv/salt"]}, ["srv/pillar"]),
        ("", "salt/top.sls formulas/a/a/init.sls", {"base": ["salt", "formulas/a"]}, []),
        ("", "salt/base/top.sls salt/prod/a.sls", {"base": ["salt/base"], "prod": ["salt/prod"]}, []),
        ("", "salt/init.sls test/salt/pillar/top.sls", {"base": [""]}, []),
        ("", "states/a.sls", {"base": ["states"]}, []),
        ("salt", "salt/top.sls pillar/top.sls", {"base": ["salt"]}, ["pillar"]),
        ("pillar", "salt/top.sls pillar/top.sls", {"base": ["salt"]}, ["pillar"]),
    ],
)  # fmt: skip
def test_the_trees_are_found_by_their_layout(tmp_path, opened, files, states, pillars):
    site = write(tmp_path / "site", dict.fromkeys(files.split(), ""))
    layout = find_layout([str(site / opened)])
    assert layout.file_roots == {env: [str(site / each) for each in folders] for env, folders in states.items()}
    assert layout.pillar_roots == {"base": [str(site / each) for each in pillars]}


PIECES = [
    *("\n", "\n  ", "\n    - ", " ", "\t", "-", ":", ": ", ",", "#", "'", '"', ".", "😀", "\ufeff", "\0", *"[]{}()"),
    *("{{", "}}", "{%", "%}", "{#", "a", "include", "require", "contents_pillar", "pillar", "salt", "salt://", "from"),
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(["", "a:\n  file.managed:\n    - "]), st.lists(st.sampled_from(PIECES), max_size=20))
def test_in_any_text_a_spot_holds_the_cursor(lead, pieces):
    lines = (lead + "".join(pieces)).split("\n")
    assert all(1 <= line <= len(lines) for _, _, line in declared_ids(lines))
    for row, line in enumerate(lines):
        for column in range(len(line) + 1):
            if spot := spot_at(lines, row, column, "states"):
                assert spot.start <= column <= spot.end and line[: spot.end].endswith(spot.text)
