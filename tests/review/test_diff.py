import json
import re
import shutil
import textwrap

import pytest

from natron.data.masks import MASK
from tests.support.sources import Repo, master_opts

FLEET = {name: {"id": name, "os": "Debian", "role": name.rstrip("12")} for name in ("web1", "web2", "db1")}
SITE = {
    "salt/top.sls": "base: {'*': [motd], 'G@role:web': [web], 'db*': [db]}",
    "salt/motd.sls": "/etc/motd: {file.managed: [source: 'salt://motd']}",
    "salt/motd": "Hello\n",
    "salt/db.sls": """
        postgresql: {pkg.installed: []}
        {% for name in pillar.admins %}
        {{ name }}: {user.present: []}
        {% endfor %}
    """,
    "salt/web.sls": """
        /etc/nginx.conf: {file.managed: [source: 'salt://nginx.conf', template: jinja]}
        nginx: {service.running: [reload: true, watch: [file: /etc/nginx.conf]]}
        warm: {cmd.run: [onchanges: [service: nginx]]}
    """,
    "salt/nginx.conf": "server_name {{ grains.id }};\nworkers {{ pillar.web.workers }};\n",
    "pillar/top.sls": "base: {'*': [site]}",
    "pillar/site.sls": "{web: {workers: 4}, admins: [ann, bob]}",
}
ROOTS = ("--file-root", "salt", "--pillar-root", "pillar")


def armoured(body):
    return f"#!yaml|gpg\nkey: |\n  -----BEGIN PGP MESSAGE-----\n\n  {body}\n  -----END PGP MESSAGE-----\n"


@pytest.fixture
def diff(natron, sandbox, tmp_path):
    """Compares the site with `both` laid over it, and that with `edit` laid over it too."""
    (tmp_path / "fleet.json").write_text(json.dumps(FLEET))

    def run(edit, *words, both=None, out="json"):
        for name, files in (("old", SITE | (both or {})), ("new", SITE | (both or {}) | edit)):
            shutil.rmtree(tmp_path / name, ignore_errors=True)
            for path, text in files.items():
                if text is not None:
                    (place := tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
                    place.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        common = ("-c", sandbox.config_dir, *ROOTS, "--grains", "fleet.json", f"--out={out}")
        return natron("diff", "old", "new", *common, *words)

    return run


def listed(said, *kinds):
    changes = (each for each in said.data["changes"] if not kinds or each["kind"] in kinds)
    return [(each["kind"], each["action"], each["name"], " ".join(each["minions"])) for each in changes]


def edits(said):
    """The lines that each minion's files gain."""
    found = {}
    for each in said.data["changes"]:
        for minion in each["minions"] if each["kind"] in ("file", "source") else ():
            found.setdefault(minion, []).extend(re.findall(r"^\+(.*)", each["diff"], re.M))
    return found


def test_minions_are_grouped_by_the_edit_with_what_would_react(diff):
    said = diff({"pillar/site.sls": "{web: {workers: 8}, admins: [ann]}"}, out="text")
    assert said.status == 0
    assert said.out == textwrap.dedent("""\
        3 minions: db1, web1, web2
          ~ pillar web:workers
          ~ pillar admins

        2 minions: web1, web2
          ~ file /etc/nginx.conf (file.managed in web)
              @@ -1,2 +1,2 @@
               server_name web1;
              -workers 4;
              +workers 8;
          > would reload nginx (service.running in web)
          > would run warm (cmd.run in web)

        1 minion: db1
          - state bob (user.present in db)
          ? no longer managed: user bob (user.present in db)

        3 minions: 3 to change
    """)


def test_an_edit_with_no_effect_is_no_change(diff):
    moved = {"salt/motd.sls": "# A comment\ninclude: [banner]", "salt/banner.sls": SITE["salt/motd.sls"]}
    said = diff(moved | {"salt/unused.sls": "{{ broken"}, "--detailed-exitcode")
    assert (said.status, said.data["changes"], said.data["unchanged"]) == (0, [], sorted(FLEET))


def test_a_dropped_role_is_no_longer_managed(diff):
    said = diff({"salt/top.sls": "base: {'*': [motd], web1: [web], 'db*': [db]}"}, "--detailed-exitcode")
    assert said.status == 2
    assert [name for _, _, name, _ in listed(said, "unmanaged")] == ["/etc/nginx.conf", "nginx"]
    assert (said.data["changed"], said.data["unchanged"]) == (["web2"], ["db1", "web1"])


def test_added_changed_and_moved_states(diff):
    before = "a: {cmd.run: []}\nb: {cmd.run: []}\nc: {pkg.installed: [pkgs: [jq, vim]]}\nd: {service.running: []}"
    after = "b: {cmd.run: []}\nc: {pkg.installed: [pkgs: [vim]]}\nd: {service.dead: []}\na: {cmd.run: []}\n"
    after += "/e: {file.managed: [contents: text, mode: '0600']}"
    said = diff({"salt/db.sls": after}, "--target", "db*", both={"salt/db.sls": before})
    assert [(each["kind"], each["name"], each["detail"], each["diff"]) for each in said.data["changes"]] == [
        ("file", "/e", "", "@@ -0,0 +1 @@\n+text"),
        ("state", "c", "", " pkgs:\n-  - jq\n   - vim"),
        ("state", "d", "it was service.running", ""),
        ("state", "/e", "", "+mode: '0600'"),
        ("order", "a", "after d", ""),
        ("unmanaged", "jq", "package", ""),
    ]


@pytest.mark.parametrize(
    ("state", "kind"),
    [
        ("file.recurse: [source: 'salt://d']", "file"),
        ("file.recurse: [source: 'salt://d', template: jinja]", "file"),
        ("file.managed: [source: ['salt://absent', 'salt://d/f']]", "file"),
        ("file.managed: [contents: \"{{ '{%' }} include 'd/f' %}\", template: jinja]", "file"),
        ("file.managed: [contents: '{{ salt.cp.get_file_str('salt://d/f') }}']", "file"),
        ("file.append: [sources: ['salt://d/f']]", "source"),
        ("cmd.script: [name: 'salt://d/f --now']", "source"),
        ("pkg.installed: [sources: [x: 'salt://d/f']]", "source"),
        ("file.managed: [source: 'https://example.org/x', source_hash: 'salt://d/f']", "source"),
        ("cmd.run: [name: 'natron call cp.get_file salt://d/f /x']", "source"),
        ("own.state: [folder: 'salt://d']", "source"),
    ],
)
def test_a_file_of_the_tree_is_followed_wherever_a_state_uses_it(diff, state, kind):
    said = diff({"salt/d/f": "two"}, both={"salt/d/f": "one", "salt/db.sls": f"/x: {{{state} }}"})
    assert ([each[0] for each in listed(said)], edits(said)) == ([kind], {"db1": ["two"]})


def test_a_file_that_leaves_a_cleaned_folder_is_deleted(diff):
    sls = "/d: {file.recurse: [source: 'salt://d', clean: true]}\nsvc: {service.running: [listen: [file: /d]]}"
    said = diff({"salt/d/b": None}, both={"salt/d/a": "a", "salt/d/b": "b", "salt/db.sls": sls})
    assert listed(said) == [("file", "remove", "/d/b", "db1"), ("reaction", "restart", "svc", "db1")]


@pytest.mark.parametrize(
    "read",
    [
        "grains.id",
        "opts.id",
        "opts.get('id')",
        "salt['config.get']('id')",
        "salt['config.items']().id",
        "dict(grains).id",
        "dict.get(grains, 'id')",
        "dict(dict.items(pillar)).own.name",
        "(grains | json | load_json).id",
        "(grains | yaml | load_yaml).id",
        "grains.copy().id",
        "salt['grains.items']().id",
        "salt['match.filter_by']({'web1': 'web1', 'web2': 'web2', 'db1': 'db1'})",
        "pillar.own.name",
        "(pillar | tojson | load_json).own.name",
        "salt['pillar.items']().own.name",
        "opts.pillar.own.name",
        "salt['slsutil.renderer'](string='{{ grains.id }}', default_renderer='jinja')",
    ],
)
def test_a_render_is_not_shared_by_minions_for_which_it_reads_differently(diff, read):
    both = {"salt/motd.sls": "/m: {file.managed: [source: 'salt://motd', template: jinja]}"}
    both["pillar/site.sls"] = SITE["pillar/site.sls"][:-1] + ", own: {name: {{ grains.id }} } }"
    assert edits(diff({"salt/motd": f"{{{{ {read} }}}}"}, both=both)) == {name: [name] for name in FLEET}


@pytest.mark.parametrize("edit", ["pillar.web.update(workers=N)", "pillar.update(web={'workers': N})"])
def test_what_a_template_does_to_the_pillar_reaches_the_later_ones_of_that_minion_only(diff, edit):
    sls = f"{{% if grains.id == 'web1' %}}{{% do {edit} %}}{{% endif %}}"
    said = diff({"salt/motd.sls": sls.replace("N", "6")}, both={"salt/motd.sls": sls.replace("N", "5")})
    assert (edits(said), said.data["changed"]) == ({"web1": ["workers 6;"]}, ["web1"])


def test_the_settings_that_stateconf_hands_on_are_each_minions_own(diff):
    included = "#!stateconf\n.conf: {stateconf.set: [port: 1]}\n# --- end of state config ---\n"
    included += "/a: {file.managed: [contents: 'port {{ conf.port }}']}"
    sls = "#!stateconf\ninclude: [inner]\nextend: {'inner::conf': {stateconf.set: [port: N]}}"
    both = {"salt/top.sls": "base: {'db*': [db], 'web*': [inner]}", "salt/inner.sls": included}
    said = diff({"salt/db.sls": sls.replace("N", "3")}, both=both | {"salt/db.sls": sls.replace("N", "2")})
    assert (edits(said), said.data["changed"]) == ({"db1": ["port 3"]}, ["db1"])


def test_a_pillar_that_probes_for_a_minions_own_file_finds_that_of_its_revision(diff, tmp_path):
    for probe in ("pillar.file_exists(", f"file.file_exists('{tmp_path}/pillar/' ~ "):
        top = f"base: {{'*': [site {{% if salt.{probe}grains.id ~ '.sls') %}}, {{{{ grains.id }}}}{{% endif %}}]}}"
        said = diff({"pillar/web2.sls": "web: {workers: 9}"}, both={"pillar/top.sls": top})
        assert (edits(said), said.data["gaps"]) == ({"web2": ["workers 9;"]}, [])


def test_where_a_revision_lies_is_no_change(diff):
    sls = "a: {cmd.run: [name: '{{ tplpath }} {{ opts.file_roots.base[0] }}']}\n"
    assert listed(diff({"salt/db.sls": f"{sls}# Edited"}, both={"salt/db.sls": sls})) == []


@pytest.mark.parametrize(
    ("path", "text", "place", "failing"),
    [
        ("salt/db.sls", "\n{{ absent }}", "salt/db.sls:2", ["db1"]),
        ("salt/nginx.conf", "a\n{{ pillar.absent }}", "salt/nginx.conf:2", ["web1", "web2"]),
        ("salt/motd", None, "salt/motd.sls:1", sorted(FLEET)),
        ("pillar/site.sls", "a: b: c", "pillar/site.sls:1", sorted(FLEET)),
    ],
)
def test_a_new_error_is_shown_alone_at_its_line(diff, path, text, place, failing):
    said = diff({path: text}, "--detailed-exitcode")
    assert (said.status, listed(said)) == (1, [("error", "new", place, " ".join(failing))])


def test_an_error_of_both_revisions_is_a_gap_and_one_that_is_mended_is_a_change(diff):
    broken = {"salt/db.sls": "{{ absent }}"}
    said = diff({"salt/db.sls": "# Moved\n{{ absent }}"}, "--detailed-exitcode", both=broken)
    assert (said.status, listed(said), said.data["unsure"]) == (2, [], ["db1"])
    assert listed(diff({"salt/db.sls": ""}, both=broken)) == [("error", "gone", "salt/db.sls:1", "db1")]


@pytest.mark.parametrize(
    "call", ["salt['cmd.run']('touch ran')", "salt['file.read']('fleet.json')", "9 | random_hash", "None | strftime"]
)
def test_what_is_not_run_is_a_gap_of_the_minions_that_ask_for_it(diff, tmp_path, call):
    both = {"salt/db.sls": f"\na: {{cmd.run: [name: 'echo {{{{ {call} }}}}']}}"}
    said = diff({}, "--detailed-exitcode", both=both)
    [gap] = said.data["gaps"]
    assert (said.status, gap["file"], gap["line"], gap["minions"]) == (0, "salt/db.sls", 2, ["db1"])
    said = diff({"salt/db.sls": both["salt/db.sls"] + "\n"}, "--detailed-exitcode", both=both, out="text")
    assert (said.status, said.out.splitlines()[-1]) == (2, "3 minions: 1 may change behind a gap, 2 unchanged")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "hiding", ["#!py\ndef run(): return {'include': ['hidden']}", "a: {module.run: [state.apply: [hidden]]}"]
)
def test_an_edit_that_only_a_gap_could_reach_may_change_those_with_gaps(diff, hiding):
    both = {"salt/db.sls": hiding, "salt/hidden.sls": "jq: {pkg.installed: []}"}
    said = diff({"salt/hidden.sls": "jq: {pkg.removed: []}"}, "--detailed-exitcode", both=both)
    assert (said.status, said.data["unsure"], said.data["changed"]) == (2, ["db1"], [])
    assert said.data["gaps"][-1]["reason"].endswith(": salt/hidden.sls")
    assert diff({"salt/README.md": "Notes", "salt/motd": "Hello\n"}, "--detailed-exitcode", both=both).status == 0


@pytest.mark.parametrize(
    "arguments",
    ["pkgs: [[a, b]]", "source: 7", "source: 'salt://../x'", "contents: a, encoding: none", "contents: a, mode: [1]"],
)
@pytest.mark.parametrize("function", ["pkg.installed", "file.managed", "file.recurse"])
def test_arguments_of_the_wrong_shape_are_a_change_or_an_error(diff, function, arguments):
    broken = {"salt/db.sls": f"/a: {{{function}: [{arguments}]}}"}
    assert diff(broken).data["changed"] == diff({"salt/db.sls": ""}, both=broken).data["changed"] == ["db1"]


def test_the_pillars_texts_stay_out_of_a_file_that_not_everyone_may_read(diff):
    sls = """
        /a: {file.managed: [source: 'salt://a', template: jinja, context: {v: {{ pillar.v }} }, mode: '0640']}
        /b: {file.managed: [contents_pillar: v]}
    """
    both = {"salt/top.sls": "base: {db1: [db]}", "salt/db.sls": sls, "salt/a": "{{ v }}\nport 1\n"}
    edit = {"pillar/site.sls": "v: second-Zq81x", "salt/a": "{{ v }}\nport 2\n"}
    said = diff(edit, both=both | {"pillar/site.sls": "v: first-Zq81x"})
    assert (edits(said), "Zq81x" in said.out) == ({"db1": [MASK, "port 2"]}, False)


def test_an_edited_module_is_a_change_for_all(diff):
    said = diff({"salt/_modules/own.py": "def f(): return 2"}, both={"salt/_modules/own.py": "def f(): return 1"})
    assert listed(said) == [("module", "change", "salt/_modules/own.py", "db1 web1 web2")]


@pytest.mark.parametrize("out", ["text", "json", "markdown"])
@pytest.mark.parametrize(
    ("old", "new", "read"),
    [
        ("db_password: first-Zq81x", "db_password: second-Zq81x", "db_password"),
        ("key: first-Zq81x", armoured("secondZq81x"), "key"),
        (armoured("firstZq81x"), armoured("secondZq81x"), "key"),
    ],
)
def test_secrets_are_masked_on_both_sides(diff, out, old, new, read):
    sls = """
        /a: {file.managed: [contents: 'dsn {{ pillar.KEY }} end']}
        b: {cmd.run: [name: 'login {{ pillar.KEY }}']}
        login {{ pillar.KEY }}: {cmd.run: []}
        /c: {file.managed: [contents_pillar: KEY]}
    """.replace("KEY", read)
    both = {"salt/top.sls": "base: {db1: [db]}", "salt/db.sls": sls, "pillar/site.sls": old}
    said = diff({"pillar/site.sls": new}, both=both, out=out)
    assert (said.status, "Zq81x" in said.out) == (0, False)
    assert f"+dsn {MASK} end" in said.out


def test_an_encrypted_value_fits_within_a_line_in_a_check_too(check, sandbox):
    sandbox.write("pillar/top.sls", SITE["pillar/top.sls"])
    sandbox.write("pillar/site.sls", armoured("secondZq81x"))
    sandbox.write("states/a.sls", "a:\n  cmd.run:\n    - name: pw={{ pillar.key }}")
    assert check("a").data["findings"] == []


@pytest.mark.parametrize("option", ["show_changes: false", "no_log: true"])
def test_a_state_that_hides_its_changes_hides_them_here(diff, option):
    sls = f"/a: {{file.managed: [contents: TEXT, {option}]}}"
    said = diff({"salt/db.sls": sls.replace("TEXT", "Zq82")}, both={"salt/db.sls": sls.replace("TEXT", "Zq81")})
    assert (listed(said), "Zq8" in said.out) == ([("file", "change", "/a", "db1")], False)


def test_the_command_of_a_no_log_state_is_not_shown(diff):
    said = diff({"salt/db.sls": "a: {cmd.run: [name: login Zq81, no_log: true]}"}, both={"salt/db.sls": ""})
    assert (listed(said), "Zq8" in said.out) == ([("state", "add", "a", "db1")], False)


def test_line_ends_and_binary_content_are_changes(diff):
    assert "+Hello^M" in diff({"salt/motd": b"Hello\r\n"}, out="text").out
    assert "\\ No newline at end of file" in diff({"salt/motd": b"Hello"}, out="text").out
    assert "binary or large: 6 bytes become 2" in diff({"salt/motd": b"\0\xff"}, out="text").out


def test_users_text_stays_text_in_markdown(diff):
    hostile = "````\n<img src=x> @all \x1b[2J\n"
    sls = json.dumps({"/a\n```\n# <b>": {"file.managed": [{"contents": hostile}]}})
    out = diff({"salt/db.sls": sls}, out="markdown").out
    outside = re.sub(r"(?ms)^(`{3,})diff\n.*?^ {0,3}\1`*$", "", out)
    assert outside.split() == ["**3", "minions:", "1", "to", "change,", "2", "unchanged**", "####", "1", "minion"]
    assert "+<img src=x> @all ?[2J" in out


def test_markdown_fits_a_comment_and_says_what_it_leaves_out(diff):
    out = diff({"salt/motd": "A line of the message of the day\n" * 5000}, out="markdown").out
    assert len(out) < 65536
    assert re.search(r"This leaves out \d+ more lines", out)


@pytest.mark.parametrize("form", ["static", "streamed", "yaml"])
def test_a_fleets_grains_serve_diff_and_check(diff, natron, sandbox, tmp_path, form):
    fleet = FLEET | {"db2": "Minion did not return. [No response]"}
    parts = [json.dumps({name: grains}, indent=4) for name, grains in fleet.items()]
    text = {"static": json.dumps(fleet), "streamed": "\n".join(parts)}.get(form)
    (tmp_path / "grains").write_text(text or "".join(f"{name}: {json.dumps(each)}\n" for name, each in fleet.items()))
    said = diff({"salt/motd": "Bye\n"}, "--grains", "grains")
    assert (said.data["changed"], said.data["unsure"]) == (sorted(fleet), ["db2"])
    assert diff({}, "--grains", "grains", "-G", "--target", "role:web").data["minions"] == ["web1", "web2"]
    sandbox.write("new/salt/web.sls", "a: {pkg.instaled: []}")
    roots = ("--file-root", sandbox.root / "new/salt", "--pillar-root", tmp_path / "new/pillar")
    shutil.copytree(tmp_path / "old/salt", sandbox.root / "new/salt", dirs_exist_ok=True, ignore=lambda *_: ["web.sls"])
    checked = natron("check", "-c", sandbox.config_dir, *roots, "--grains", "grains", "--out=json").data
    assert [each["minions"] for each in checked["findings"] if each["level"] == "error"] == [["web1", "web2"]]


def test_a_large_fleet_gives_the_same_answer_from_several_processes(diff, tmp_path):
    fleet = {f"web{number}": {"id": f"web{number}", "role": "web"} for number in range(200)}
    (tmp_path / "fleet.json").write_text(json.dumps(fleet))
    said = diff({"pillar/site.sls": "{web: {workers: 8}, admins: [ann, bob]}"})
    assert [each["minions"] for each in said.data["changes"]] == [sorted(fleet)] * 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--file-root", "slat"], "slat is a folder of neither old nor new"),
        (["--target", "mail*"], "No minion in fleet.json matches"),
        (["third"], "Name two git revisions or folders"),
        (["--saltenv", "absent"], "no state root"),
    ],
)
def test_a_mistake_is_not_taken_for_no_change(diff, words, message):
    said = diff({}, *words)
    assert (said.status, said.out, message in said.err) == (64, "", True)


@pytest.mark.system
def test_revisions_of_the_repository_that_holds_the_roots(natron, sandbox, tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    repo.commit({path: textwrap.dedent(text) for path, text in SITE.items()})
    repo.commit({"salt/motd": "Bye\n", "salt/db.sls": "{{ absent }}"}, branch="topic")
    monkeypatch.chdir(repo.folder)
    (tmp_path / "fleet.json").write_text(json.dumps(FLEET))
    said = natron("diff", "master", "HEAD", "-c", sandbox.config_dir, *ROOTS, "--grains=../fleet.json", "--out=json")
    assert listed(said) == [("error", "new", "salt/db.sls:1", "db1"), ("file", "change", "/etc/motd", "web1 web2")]
    assert repo.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.system
def test_branches_of_gitfs_and_git_pillar(natron, sandbox, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({path: textwrap.dedent(text) for path, text in SITE.items()})
    repo.commit({"pillar/site.sls": "{web: {workers: 8}, admins: [ann, bob]}", "salt/db.sls": "{{ absent }}"}, "topic")
    pillar = [{"git": [{f"master {repo.url}": [{"root": "pillar"}]}]}]
    opts = master_opts(
        sandbox, fileserver_backend=["gitfs"], gitfs_remotes=[repo.url], gitfs_root="salt", ext_pillar=pillar
    )
    (tmp_path / "fleet.json").write_text(json.dumps(FLEET))
    said = natron("diff", "master", "topic", "-c", opts.paths.config, "--grains=fleet.json", "--out=json")
    assert listed(said, "error") == [("error", "new", "salt://db.sls:1", "db1")]
    assert edits(said) == {"web1": ["workers 8;"], "web2": ["workers 8;"]}


def test_a_top_file_keyed_by_saltenv_is_compared_in_one_environment(natron, sandbox, tmp_path):
    for copy in ("old", "new"):
        for env in ("base", "dev"):
            sandbox.write(f"{copy}/{env}/top.sls", "{{ saltenv }}:\n  '*': [web]\n")
            web = sandbox.write(f"{copy}/{env}/web.sls", "a: {cmd.run: []}")
    new = web.parents[1]
    sandbox.configure(file_roots={env: [str(new / env)] for env in ("base", "dev")})
    (tmp_path / "fleet.json").write_text(json.dumps({"web1": FLEET["web1"]}))
    words = "diff", new.with_name("old"), new, "-c", sandbox.config_dir, "--grains", "fleet.json", "--out=json"

    (new / "base/web.sls").write_text("a: {cmd.run: [name: uptime]}")
    said = natron(*words)
    assert (listed(said), said.data["gaps"]) == ([("state", "change", "uptime", "web1")], [])
    web.write_text("a: {cmd.run: [name: date]}")
    said = natron(*words)
    assert said.status != 0
    assert "edits outside base, in dev" in said.err
    assert listed(natron(*words, "--saltenv", "dev")) == [("state", "change", "date", "web1")]
