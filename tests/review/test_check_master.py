"""Orchestration and reactor files."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natron.master.wheel import WHEEL
from natron.review.calls import WHEEL_FUNCTIONS

WRONG_STEPS = """\
a: {salt.state: [tgt: '*', sls: [web, wbe]]} #! missing-sls
b: {salt.state: [sls: web]} #! invalid-argument
c: {salt.state: [tgt: '*']} #! invalid-argument
d: {salt.state: [tgt: 'web* and', tgt_type: compound, highstate: true]} #! invalid-argument
e: {salt.state: [tgt: '*', top: other.sls]} #! missing-sls
f: {salt.function: [name: test.pong, tgt: '{{ pillar.release }}']} #! unknown-function
g: {salt.function: [name: state.apply, tgt: '*', arg: [wbe]]} #! missing-sls
h: {salt.runner: [name: manage.upp]} #! unknown-function
i: {salt.runner: [name: state.orchestrate, mods: orch.none]} #! missing-sls
j: {salt.runner: [name: jobs.lookup_jid, jdi: 1]} #! unknown-argument
k: {salt.wheel: [name: key.acept]} #! unknown-function
l: {salt.parallel_runners: [runners: {one: [name: no.such]}]} #! unknown-function
m: {salt.stat: [tgt: '*']} #! unknown-function
"""
RIGHT_STEPS = """\
a: {salt.state: [tgt: {{ salt['pillar.get']('target', 'web*') }}, sls: [web, 'app.{{ pillar.app }}']]}
b:
  salt.function:
    - name: cmd.run
    - tgt: {{ salt['pillar.get']('given_at_run_time') }}
    - arg: [ls, cwd=/]
c: {salt.runner: [name: own.thing, x: 1, require: [salt: a]]}
d: {salt.wheel: [name: key.delete, match: old]}
e: {salt.state: [tgt: db, tgt_type: nodegroup, sls: elsewhere, saltenv: prod]}
"""
WRONG_REACTIONS = """\
{% if data['act'] == 'pend' and data['id'].startswith('web') %}
a: {wheel.key.acept: [match: {{ data['id'] }}]} #! unknown-function
{% elif data.get('act') == 'accept' %}
b: {local.state.apply: [tgt: {{ data.id }}, args: [mods: wbe]]} #! missing-sls
{% elif 'x' in data %}
c: {local.test.ping: []} #! invalid-reaction
{% else %}
d: {runner.state.orchestrat: []} #! unknown-function
{% endif %}
e: {state.apply: [tgt: '*']} #! invalid-reaction
f: [local.test.ping] #! invalid-reaction
g: {local.cmd.run: [tgt: '*']} #! invalid-argument
h: {caller.test.pong: []} #! unknown-function
i: {caller.pkg.install: [args: [name: php, version: 8.10]]} #! misread-number
j: {local.test.ping: [tgt: a, metadata: b, ret_config: c]} #! invalid-reaction
"""
RIGHT_REACTIONS = """\
{% set parts = tag.split('/') %}
{% for name, value in data['data'].items() %}
apply_{{ name }}:
  local.state.apply:
    - tgt: {{ data['ids'] | join(',') }}
    - tgt_type: list
    - arg: [web]
    - kwarg: {{ data['data'] | json }}
{% endfor %}
orchestrate:
  runner.state.orchestrate:
    - args:
      - mods: orch.deploy
      - pillar: {event: {{ data | json }}, id: {{ parts[2] }}}
"""


@pytest.fixture(autouse=True)
def tree(sandbox):
    sandbox.write("states/top.sls", "base: {'*': [web]}")
    sandbox.write("states/web.sls", "web: test.nop")
    sandbox.write("states/_runners/own.py", "def thing(x): pass")
    sandbox.write("states/orch/deploy.sls", RIGHT_STEPS)


@pytest.mark.parametrize("name, text", [("orch/bad", WRONG_STEPS), ("reactor/bad", WRONG_REACTIONS)], ids=["o", "r"])
def test_each_fault_is_an_error_whether_or_not_the_file_is_named(sandbox, check, marked, name, text):
    sandbox.write(f"states/{name}.sls", text)
    for said in (check(), check(name.replace("/", "."))):
        assert said.found() == said.found("error") == marked(f"states/{name}.sls", text)


def test_sound_files_pass_in_any_folder(sandbox, check):
    sandbox.write("states/events/start.sls", RIGHT_REACTIONS)
    sandbox.write("states/reactor/start.sls", RIGHT_REACTIONS)
    sandbox.write("states/master/files/start.sls", "{% raw %}{% if data %}{% endraw %}\na:\n  local.test.ping: []")
    said = check()
    assert (said.found(), said.data["files"]) == ([], 5)
    assert said.found("note") == [("invalid-argument", "states/orch/deploy.sls:5")]


def test_an_included_step_may_lack_its_pillar_too(sandbox, check):
    sandbox.write("states/stage/init.sls", "include: [.steps]")
    sandbox.write("states/stage/steps.sls", "a:\n  salt.state: [sls: web, tgt: '{{ pillar.get('hosts', '') }}']")
    assert check("stage").found() == []


def test_a_reactor_file_that_renders_for_no_event_is_an_error(sandbox, check):
    sandbox.write("states/reactor/a.sls", "a:\n  local.test.ping:\n    - tgt: {{ dat.id }}\n")
    sandbox.write("states/reactor/b.sls", "{% set a, b = tag.split('/') %}\na:\n  local.test.ping: [tgt: {{ a }}]\n")
    assert check().found() == [("render-error", "states/reactor/a.sls:3")]


def test_the_files_of_the_reactor_setting_are_looked_for_and_checked(sandbox, natron, tmp_path):
    outside = sandbox.write("outside/a.sls", "a: {test.ping: []}")
    config = f"""\
root_dir: {tmp_path}/master
file_roots: {{base: [{outside.parents[1]}/states]}}
nodegroups: {{db: 'db*'}}
reactor:
  - 'a/*': [{outside.parent}/*.sls]
  - 'b/*':
    - salt://reactor/gone.sls
    - {outside.parent}/gone.sls
"""
    folder = sandbox.write("etc2/master", config).parent
    assert natron("check", "-c", folder, "--out=json").found("error") == [
        ("missing-sls", "etc2/master:7"),
        ("missing-sls", "etc2/master:8"),
        ("invalid-reaction", "outside/a.sls:1"),
    ]


_VALUES = st.sampled_from(
    [None, True, 7, "", "a b", "test.ping", "state.apply", [], [1, [2]], {}, {1: 2}, [{"a": None}]]
)
_KEYS = "name tgt tgt_type sls top saltenv arg args kwarg mods runners order metadata ret_config"
_OPTIONS = st.dictionaries(st.sampled_from(_KEYS.split()), _VALUES, max_size=5)


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(_OPTIONS, min_size=12, max_size=12))
def test_no_shape_ends_in_a_traceback(sandbox, check, options):
    steps = ["salt.state", "salt.function", "salt.runner", "salt.wheel", "salt.parallel_runners"]
    for name, functions in (("orch", steps), ("reactor", ["local.state.apply", "runner.state.orch", "wheel.key.list"])):
        bodies = ({function: [{key: each[key]} for key in each]} for function in functions for each in options)
        lines = (f"id{number}: {json.dumps(body)}" for number, body in enumerate(bodies))
        sandbox.write(f"states/{name}/odd.sls", "\n".join(lines))
    said = check()
    assert (said.status, said.err) == (1, "")


def test_the_wheel_functions_are_the_masters():
    assert set(WHEEL) == WHEEL_FUNCTIONS
