import pytest

MAP = """\
{% import_yaml tpldir ~ '/defaults.yaml' as defaults %}
{% import_yaml tpldir ~ '/osmap.yaml' as osmap %}
{% do salt['defaults.merge'](defaults.web, salt['grains.filter_by'](osmap, grain='kind')) %}
{% set inline = salt['grains.filter_by']({
    'big': {'service': 'httpd'},
    'small': {'service': 'httpd'},
}, grain='kind') %}
{% load_yaml as block %}
limit: 5
{% endload %}
{% do defaults.web.update(inline) %}{% do defaults.web.update(block) %}
{% set web = salt['pillar.get']('web', defaults.web, merge=True, merge_nested_lists=True) | yaml | load_yaml %}
{% do web.update(url='http://' ~ web.user, host=salt['cmd.run']('hostname')) %}
{% do web.update(owner=salt['pillar.get']('site:owner', 'nobody')) %}
"""


@pytest.fixture(autouse=True)
def formula(sandbox):
    sandbox.configure(grains={"kind": "small"})
    sandbox.write("states/web/map.jinja", MAP)
    defaults = "web:\n  port: 80\n  user: www\n  tls: true\n  gzip: true\n  mods: [a]\n  password: old-s3cret\n"
    sandbox.write("states/web/defaults.yaml", defaults)
    sandbox.write("states/web/osmap.yaml", "big:\n  port: 81\nsmall:\n  port: 81\n  tls: true\n")
    sandbox.write("pillar/top.sls", "base: {'*': [web]}")
    sandbox.write("pillar/web.sls", "web:\n  port: 8080\n  mods: [b]\n  password: new-s3cret\nother: www\n")


def test_each_value_is_followed_to_its_line(explain):
    [answer] = explain("value", "web", "--out=json").data["minions"].values()
    found = {
        each["key"]: each["doubt"] or [f"{at['file']}:{at['line']} {at['effect']}" for at in each["sources"]]
        for each in answer["values"]
    }
    defaults, osmap = "states/web/defaults.yaml", "states/web/osmap.yaml"
    assert found == {
        "web:port": [f"{defaults}:2 overridden", f"{osmap}:4 overridden", "pillar/web.sls:2 wins"],
        "web:user": [f"{defaults}:3 wins"],
        "web:tls": [f"{defaults}:4 overridden", f"{osmap}:5 wins"],
        "web:gzip": [f"{defaults}:5 wins"],
        "web:mods": [f"{defaults}:6 merged", "pillar/web.sls:3 merged"],
        "web:password": [f"{defaults}:7 overridden", "pillar/web.sls:4 wins"],
        "web:service": ["states/web/map.jinja:6 wins"],
        "web:limit": ["states/web/map.jinja:9 wins"],
        "web:owner": ["states/web/map.jinja:14 wins"],
        "web:url": "worked out",
        "web:host": "not run",
    }
    assert "s3cret" not in str(answer)


def test_the_answer_in_words(explain):
    said = explain("value", "web.port", "states/web/map.jinja")
    assert [" ".join(line.split()) for line in said.out.splitlines()[1:5]] == [
        "web:port is 8080",
        "states/web/defaults.yaml:2 overridden 80",
        "states/web/osmap.yaml:4 overridden 81",
        "pillar/web.sls:2 (pillar web:port) wins 8080",
    ]
    assert "cannot be told" in explain("value", "web:url").out


def test_what_is_not_there_is_said(explain):
    said = explain("value", "web:prot", "web")
    assert (said.status, "Did you mean 'web:port'?" in said.out) == (1, True)
    assert "No map.jinja sets 'db'" in explain("value", "db:port").err
    assert "There is no file 'db/map.jinja'" in explain("value", "db:port", "db/map.jinja").err


def test_a_weak_password_is_masked_too(explain, sandbox):
    sandbox.write("pillar/web.sls", "web: {password: zq}")
    for kind in ("value", "pillar"):
        said = explain(kind, "web:password")
        assert (said.status, "zq" in said.out, "s3cret" in said.out) == (0, False, False)


def test_a_file_that_does_not_render_gives_its_line(explain, sandbox):
    sandbox.write("states/web/map.jinja", "{# A map #}\n{% set web = grains.absent.x %}")
    said = explain("value", "web", "./web/map.jinja")
    assert (said.status, "web/map.jinja:2" in said.out, "<explain>" in said.out) == (1, True, False)
