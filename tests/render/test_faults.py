import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import Position, RenderError
from natron.testing import Sandbox

LOOP = "password: hunter2\n{% for n in range(5) %}\nk{{ n }}: 1\n{% endfor %}\n"


def fault(sandbox, text):
    sandbox.write("states/main.sls", text)
    with pytest.raises(RenderError) as caught:
        sandbox.context().renderer.render_sls("main.sls", "base", sls="main")
    return caught.value


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a: b: c", "Invalid YAML"),
        ("k3: 2", "Conflicting ID 'k3'"),
        ("a: {{ 'b: c' }}", "Invalid YAML"),
        ("a: {{ pilar }}", "Did you mean 'pillar'?"),
        ("a: {{ grains.os_famly }}", "Did you mean 'os_family'?"),
        ("a: {{ [nope] }}", "'nope' is undefined"),
        ("a: {{ {'k': nope} | yaml }}", "'nope' is undefined"),
        ("a: {{ salt['slsutil.merg']() }}", "Did you mean 'slsutil.merge'?"),
        ("a: {{ salt.slsutil.merg() }}", "Did you mean 'slsutil.merge'?"),
        ("a: {{ salt.slsutil.merge({}) }}", "needs the argument 'obj_b'"),
        ("a: {{ 1 | yml }}", "Did you mean 'yaml'?"),
        ("a: {{ salt['x.y']({{ b }}) }}", "without {{ }}"),
        ("a: {{ 1 / 0 }}", "ZeroDivisionError"),
        ("{{ raise('no such role') }}", "no such role"),
        ("{% include 'mian.sls' %}", "Did you mean 'main.sls'?"),
        ("{% include '../conf/minion' %}", "There is no template"),
        ("{% load_yaml as x %}a: b: c{% endload %}", "line 1 of the loaded text"),
        ("{{ ''.__class__.x }}", "sandbox"),
        ("{{ '' | method_call('__getattribute__', '__class__') }}", "sandbox"),
        ("{{ salt['slsutil.merge'].args[0] }}", "sandbox"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
        ("{{ 'a' * 10 ** 12 }}", "too large"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{{ '::/0' | network_hosts }}", "addresses to list"),
    ],
)
def test_a_fault_names_its_source_line_and_no_neighbour(sandbox, line, words):
    error = fault(sandbox, f"#!jinja|yaml\n{LOOP}{line}\n")
    assert error.position == Position("main.sls", 6)
    assert words in str(error)
    assert "hunter2" not in str(error)


def test_a_fault_in_an_import_gives_the_chain(sandbox):
    sandbox.write("states/map.jinja", b"\n{# a #}\n{% import_yaml 'd.yaml' as d %}")
    sandbox.write("states/d.yaml", f"{LOOP}a: b: c\n")
    error = fault(sandbox, "a: 1\n{% import 'map.jinja' as m %}")
    assert [error.position, *error.chain] == [("d.yaml", 5), ("map.jinja", 3), ("main.sls", 2)]


def test_bad_yaml_from_an_include_is_blamed_on_it(sandbox):
    sandbox.write("states/part.jinja", "b: 1\nc: d: e\n")
    error = fault(sandbox, "a: 1\n{% include 'part.jinja' %}")
    assert [error.position, *error.chain] == [("part.jinja", 2), ("main.sls", None)]


@pytest.mark.parametrize("text", ["{% include 'main.sls' %}", "{{ salt.slsutil.renderer('salt://main.sls') }}"])
def test_a_file_that_renders_itself_is_stopped(sandbox, text):
    error = fault(sandbox, text)
    assert "itself" in error.hint
    assert len(str(error)) < 300


@pytest.mark.parametrize("line", ["addr: {{ grains.id }}", "{% if true %}", "{{ name }}:\n  a: 1", "{# note #}"])
def test_jinja_in_a_pipeline_without_it(sandbox, line):
    error = fault(sandbox, f"#!yaml|gpg\npassword: hunter2\n{line}\nb: 1\n")
    assert (error.position, error.hint) == (("main.sls", 3), "Make the first line #!jinja|yaml|gpg")
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("#!jinja|yml\na: 1", 1, "Did you mean 'yaml'?"),
        ("#!yaml|jinja\na: 1", None, "template engines first"),
        ('#!json\n{\n"a": }', 3, "Invalid JSON"),
        ("#!toml\na = 1\nb = = 2\n", 3, "Invalid TOML"),
        ("#!py\ndef run():\n    raise ValueError('no')", 3, "ValueError: no"),
        ("#!py\ndef run(:\n", 2, "Python syntax error"),
        ("#!py\nx = 1", None, "no run()"),
        (b"a: 1\nb: caf\xe9", 2, "not UTF-8"),
    ],
)
def test_faults_of_other_stages(sandbox, text, line, words):
    error = fault(sandbox, text)
    assert error.position == ("main.sls", line)
    assert words in str(error)


def test_finding_a_position_runs_nothing_again(sandbox):
    calls = []
    text = "{% do note(1) %}{% for n in 'ab' %}\n{{ n }}:\n  - x\n  - y\n{% endfor %}"
    rendered = sandbox.context().renderer.render_text(text, source="s.sls", variables={"note": calls.append})
    assert [rendered.position("b"), rendered.position("b", 1)] == [("s.sls", 2), ("s.sls", 4)]
    assert calls == [1]


@pytest.fixture(scope="module")
def renderer(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("lines")).context().renderer


NOISE = ["", "{# a\nb #}", "{%- set x = 1 %}", "{% set y = [1,\n2] -%}", "{% if false %}\nz: 1\n{% endif %}"]
NOISE += ["{% for n in range(3) %}\n# {{ n }}\n{% endfor %}", "{{ '# a\\n# b' }}", "{% raw %}\n# {{\n{% endraw %}"]


@given(st.lists(st.sampled_from([*NOISE, "KEY: 1", "{{ 'KEY' }}: 1"]), max_size=8))
def test_every_key_maps_to_the_line_that_wrote_it(renderer, parts):
    text = "\n\n".join(part.replace("KEY", f"k{index}") for index, part in enumerate(parts))
    text = text.replace("{%- ", "#\n{%- ")
    rendered = renderer.render_text(text)
    assert len(rendered.data) == sum("KEY" in part for part in parts)
    for key in rendered.data:
        assert key in text.split("\n")[rendered.position(key).line - 1]


def test_a_managed_files_fault_names_its_line_among_several_expressions(sandbox):
    with pytest.raises(RenderError, match="ZeroDivisionError") as caught:
        sandbox.context().renderer.render_template("{{ 1 }}\n{{ 2 }} and\n{{ 1 / 0 }}\n{{ 4 }}\n", source="motd.j2")
    assert caught.value.position == Position("motd.j2", 3)


@pytest.mark.parametrize(
    "text",
    [
        "{% for n in range(3) %}{{ loop.index }}{{ [n] }} {% if n %}{% break %}{% endif %}{% endfor %}",
        "a {% extends 'base.j2' %} b {{ 1 }}{% block body %}{{ 2 }} {{ super() }}{% endblock %}",
        "a {% if true %}{% extends 'base.j2' %}{% endif %} b {{ 1 }}{% block body %}{{ 2 }}{% endblock %}",
        "{% autoescape true %}<{{ '<' }}{% include 'base.j2' %}{% endautoescape %}{{ '<' }}",
    ],
)
def test_a_template_gives_the_same_text_whether_or_not_its_lines_are_noted(sandbox, text):
    sandbox.write("states/base.j2", "[{% block body %}{{ 0 }}.{% endblock %}]")
    renderer = sandbox.context().renderer
    assert renderer.render_template(text) == renderer.render_text(text, default="jinja|jinja").data
