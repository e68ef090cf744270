"""A template can never make a check run a command, reach the network or change anything."""

import json
import socket
import subprocess
import sys

import pytest

from natron.render.filters import FILTERS
from natron.review.policy import may_call
from natron.sdk.registry import REGISTRIES

WATCHED_CHECK = """
import json, os, sys, traceback
from natron.cli.main import main

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
ACTS = ("subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.kill", "socket.connect", "socket.send")
ACTS += ("socket.getaddrinfo", "socket.gethostby", "socket.getnameinfo", "os.truncate", "os.setxattr")
EDITS = ("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.chmod", "os.chown", "os.link", "os.symlink", "os.utime")
acts = []

def watch(event, args):
    is_edit = event in EDITS or (event == "open" and args[2] & WRITING and not isinstance(args[0], int))
    path = str(args[0]) if is_edit else ""
    if event.startswith(ACTS) or (is_edit and not path.startswith((sys.argv[1], os.devnull))):
        # This machine's grains come from Natron's own probes, in which a template has no say.
        if not any("/natron/grains/" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())):
            acts.append(f"{event} {args[:2]}")
        raise PermissionError(event)

sys.dont_write_bytecode = True
sys.addaudithook(watch)
main(sys.argv[2:])
print(json.dumps(acts), file=sys.stderr)
"""


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/x"


def watched_check(sandbox, *words):
    """The report, and everything that was tried outside Natron's own cache. A watcher stops each attempt."""
    paths = sandbox.context().opts.paths
    argv = [paths.ensure(paths.cache), "check", "-c", sandbox.config_dir, "--out=json", *words]
    done = subprocess.run(
        [sys.executable, "-c", WATCHED_CHECK, *argv], capture_output=True, text=True, cwd=sandbox.work
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout), json.loads(done.stderr.splitlines()[-1])


def test_no_function_or_filter_acts(sandbox, url):
    target = str(sandbox.write("work/target", "a = b\n"))
    shapes = [[], [target], [url], [target, url], [url, target], [url, target, url], [target, target, target]]
    calls = []
    for plugin in map(REGISTRIES["modules"].find, REGISTRIES["modules"].names()):
        fitting = [shape for shape in shapes if len(plugin.signature.required) <= len(shape)]
        fitting = [shape for shape in fitting if len(shape) <= len(plugin.signature.parameters)] or shapes[1:2]
        calls += [f"salt['{plugin.name}'](*{shape})" for shape in (fitting if may_call(plugin, []) else fitting[:1])]
    calls += [f"{value!r} | {name}" for name in (*FILTERS, "http_query") for value in (target, url)]
    for number, call in enumerate(calls):
        sandbox.write(f"states/s{number}.sls", f"{{% do {call} %}}")
    report, acts = watched_check(sandbox)
    assert acts == []
    assert report["files"] == len(calls)
    assert any(each["message"].startswith("cmd.run was not run") for each in report["findings"])


def test_no_indirect_route_acts(sandbox, url):
    touch = f"touch {sandbox.work}/made"
    python = f"import os\nos.system('{touch}')\n"
    run = f"{{% do salt['cmd.run']('{touch}') %}}"
    for kind in ("modules", "states", "grains", "renderers", "pillar", "tops", "sdb"):
        sandbox.write(f"states/_{kind}/own.py", f"{python}def f(): pass\nrender = ext_pillar = top = get = f")
    sandbox.write("states/run.jinja", run)
    sandbox.write("states/template.py", python)
    routes = {
        "python": f"#!py\n{python}",
        "pyobjects": f"#!pyobjects\nimport salt://template.py\n{python}",
        "mako": f"#!mako|yaml\n<%\n{python}%>",
        "stateconf_mako": f"#!stateconf yaml . mako\n<%\n{python}%>\n# -- end of state config --",
        "stateconf": f"#!stateconf\n{run}\n# -- end of state config --",
        "nacl": "#!yaml|nacl\na: {test.nop: [name: 'NACL[x]']}",
        "renderer": "#!own\ntext",
        "gpg": "#!yaml|gpg\na: {test.nop: [name: '-----BEGIN PGP MESSAGE----- x -----END PGP MESSAGE-----']}",
        "module": "{% do salt.own.f() %}",
        "state": "a: own.f",
        "imported": "{% include 'run.jinja' %}",
        "nested": "{% do salt.slsutil.renderer('salt://run.jinja') %}",
        "nested_python": f"{{% do salt.slsutil.renderer(string={python!r}, default_renderer='py') %}}",
        "template": "/a: {file.managed: [source: salt://run.jinja, template: jinja]}",
        "python_template": "/b: {file.managed: [source: salt://template.py, template: py]}",
        "guards": f"a: {{test.nop: [onlyif: {touch}, name: '__slot__:salt:cmd.run({touch})']}}",
        "download": f"/c: {{file.managed: [source: '{url}', template: jinja]}}",
        "sdb": "{% do opts.update(p={'driver': 'own'}) %}{% do salt.sdb.get('sdb://p/k') %}",
        "folders": f"{{% do opts.paths.ensure('{sandbox.work}/made') %}}",
        "other_pillar": "{% do salt.pillar.items(pillarenv='base', pillar={'a': 1}) %}",
    }
    for name, text in routes.items():
        sandbox.write(f"states/{name}.sls", text)
    edit = f"{{% do opts.ext_pillar.append({{'git': ['main {url}']}}) %}}"
    sandbox.write("states/top.sls", f"{run}{{% do opts.update(master_tops={{'ext_nodes': '{touch}'}}) %}}")
    sandbox.write("pillar/top.sls", "base: {'*': [edit, python]}")
    sandbox.write("pillar/edit.sls", run + edit)
    sandbox.write("pillar/python.sls", routes["python"])
    external = [{"cmd_json": touch}, {"http_json": {"url": url}}, {"own": {}}]
    sandbox.configure(ext_pillar=external, master_tops={"ext_nodes": touch, "own": True})
    report, acts = watched_check(sandbox)
    assert acts == []
    withheld = {each["file"] for each in report["findings"] if each["rule"] == "not-run"}
    assert {str(sandbox.root / "pillar/edit.sls"), str(sandbox.root / "states/run.jinja")} <= withheld
