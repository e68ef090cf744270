"""For random edits of a tree, applying OLD and then NEW changes the files that the diff names, and no others."""

import json
import random
import shutil
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

FLEET = {"web1": "web", "web2": "web", "db1": "db"}
STATES = [
    "",
    "file.absent: []",
    "file.managed: [source: 'salt://static', mode: MODE]",
    "file.managed: [source: ['salt://{{ grains.id }}', 'salt://static'], mode: MODE]",
    "file.managed: [source: 'salt://plain.j2', template: jinja, mode: MODE]",
    "file.managed: [source: 'salt://mapped.j2', template: jinja, context: {extra: {{ pillar.b }} }, mode: MODE]",
    "file.managed: [contents: '{{ pillar.a }}', mode: MODE]",
    "file.managed: [contents_pillar: 'nested:c', mode: MODE]",
    "file.serialize: [dataset_pillar: nested, serializer: json, mode: MODE]",
]
TEXTS = ["one", "two\n", "{{ pillar.a }}", "{{ grains.id }}", "{{ grains.role }} {{ pillar.nested.c }}", "{{ mode }}"]
SLOTS = ("common0", "common1", "web0", "web1", "db0")
CHOICES = {
    **dict.fromkeys(SLOTS, STATES),
    **{f"{slot} mode": ["'0644'", "'0600'"] for slot in SLOTS},
    **dict.fromkeys(("static", "plain.j2", "part.j2"), TEXTS),
    **{name: [None, *TEXTS] for name in ("web2", "folder/x", "folder/sub/y")},
    "mapped.j2": ["{{ extra }}", "{{ value }}", "{% include 'part.j2' %}", "{{ salt['pillar.get']('nested:c') }}"],
    "defaults.yaml": ["value: 1", "value: 2", "value: {{ grains.role }}"],
    "recurse": ["clean: true", "clean: false", "clean: true, template: jinja"],
    "prelude": ["", "{# Nothing #}", "{% do pillar.nested.update(c='altered') %}"],
    "web gets": ["web", "web, db", ""],
    "a": ["1", "2", "{{ grains.id }}"],
    "b": ["1", "2"],
    "c": ["x", "y", "{{ grains.role }}"],
    "web2 pillar": ["", "a: 3", "nested: {c: own}", "unread: 1"],
}


def write_site(folder, site, work):
    files = {f"salt/{name}": site[name] for name in ("static", "plain.j2", "part.j2", "defaults.yaml", "web2")}
    files |= {f"salt/{name}": site[name] for name in ("folder/x", "folder/sub/y")} | {"salt/folder/kept": "kept"}
    files["salt/map.jinja"] = "{% import_yaml 'defaults.yaml' as defaults %}{% set value = defaults.value %}"
    files["salt/mapped.j2"] = "{% from 'map.jinja' import value %}" + site["mapped.j2"]
    files["salt/top.sls"] = f"base: {{'*': [common], 'G@role:web': [{site['web gets']}], 'db*': [db]}}"
    for name in ("common", "web", "db"):
        slots = [slot for slot in SLOTS if slot.startswith(name) and site[slot]]
        lines = [f"{work}/{slot}: {{{site[slot].replace('MODE', site[f'{slot} mode'])} }}" for slot in slots]
        files[f"salt/{name}.sls"] = "\n".join([site["prelude"] * (name == "web"), *lines, ""])
    recurse = f"source: 'salt://folder', file_mode: '0644', {site['recurse']}"
    files["salt/db.sls"] += f"{work}/folder: {{file.recurse: [{recurse}]}}"
    files["pillar/top.sls"] = "base: {'*': [all], web2: [own]}"
    files["pillar/all.sls"] = f"a: {site['a']}\nb: {site['b']}\nnested:\n  c: {site['c']}"
    files["pillar/own.sls"] = site["web2 pillar"]
    shutil.rmtree(folder, ignore_errors=True)
    for path, text in files.items():
        if text is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)


def applied(sandbox, folder, minion):
    """The content and mode of each file after a highstate."""
    roots = {f"{kind}_roots": {"base": [folder / name]} for kind, name in (("file", "salt"), ("pillar", "pillar"))}
    sandbox.configure(id=minion, grains={"role": FLEET[minion]}, journal=False, **roots)
    assert all(result["result"] for result in sandbox.call("state.apply").values())
    return {str(path): (path.read_bytes(), path.stat().st_mode) for path in sandbox.work.rglob("*") if path.is_file()}


def is_named(change, before):
    if change["kind"] != "state" or change["action"] == "remove":
        return change["kind"] == "file"
    return change["name"] in before and (change["function"] == "file.absent" or "-mode:" in change["diff"])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers())
def test_applying_changes_the_files_that_the_diff_names(natron, sandbox, tmp_path, seed):
    chance = random.Random(seed)  # Hypothesis would start with sites that are all but empty.
    site = {key: chance.choice(values) for key, values in CHOICES.items()}
    edit = {key: chance.choice(CHOICES[key]) for key in chance.sample(list(CHOICES), chance.randint(2, 8))}
    old, new = tmp_path / "old", tmp_path / "new"
    write_site(old, site, sandbox.work)
    write_site(new, site | edit, sandbox.work)
    Path("fleet.json").write_text(json.dumps({name: {"id": name, "role": role} for name, role in FLEET.items()}))
    roots = ("--file-root", "salt", "--pillar-root", "pillar")
    report = natron("diff", old, new, "-c", sandbox.config_dir, *roots, "--grains", "fleet.json", "--out=json").data
    assert (report["failing"], report["gaps"]) == ([], [])
    for minion in FLEET:
        shutil.rmtree(sandbox.work)
        sandbox.work.mkdir()
        before, after = applied(sandbox, old, minion), applied(sandbox, new, minion)
        changes = [each for each in report["changes"] if minion in each["minions"]]
        named = {each["name"] for each in changes if is_named(each, before)}
        assert named == {path for path in before | after if before.get(path) != after.get(path)}
        left = {each["name"] for each in changes if (each["kind"], each["detail"]) == ("unmanaged", "file")}
        assert left <= after.keys() - named
