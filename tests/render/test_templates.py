import subprocess
import sys

import pytest

from natron.errors import NatronError


def render(sandbox, text, path="web/init.sls"):
    sandbox.write(f"states/{path}", text)
    return sandbox.context().renderer.render_sls(path, "base", sls="web")


def test_path_variables(sandbox):
    names = "[sls, slspath, sls_path, slsdotpath, slscolonpath, tpldir, tplfile, saltenv]"
    assert render(sandbox, f"v: {{{{ {names} | join('|') }}}}", "a/b/c.sls").data == {
        "v": "web|a/b|a_b|a.b|a:b|a/b|a/b/c.sls|base"
    }


def test_opts_and_config_lookups_reach_the_grains_and_the_pillar(sandbox):
    sandbox.configure(shop=80)
    sandbox.set_pillar({"tier": "front"})
    text = """
    v:
      - {{ [opts.grains.id, opts['pillar']['tier'], opts.get('pillar', {}).get('tier'), 'pillar' in opts] | json }}
      - {{ [salt['config.get']('pillar:tier'), salt['config.option']('grains').id] | json }}
      - {% do opts.update(shop=opts.shop + 1) %}{{ [salt['config.get']('shop'), (opts | json | load_json).shop] }}
    """
    assert render(sandbox, text).data["v"] == [["sandbox", "front", "front", True], ["front", "sandbox"], [81, 81]]
    python = "#!py\ndef run(): return {'v': [__opts__['pillar']['tier'], opts['grains']['id']]}"
    assert render(sandbox, python).data == {"v": ["front", "sandbox"]}


def test_an_import_has_its_own_tpldir_unless_it_takes_the_context(sandbox):
    sandbox.write("states/lib/map.jinja", "{% from './inner.jinja' import x %}{% set v = [tpldir, x, grains.id] %}")
    sandbox.write("states/lib/inner.jinja", "{% set x = 1 %}")
    text = """
    {% from '../lib/map.jinja' import v as own %}{% from 'lib/map.jinja' import v as shared with context %}
    {{ {'own': own, 'shared': shared} | json }}
    """
    assert render(sandbox, text).data == {"own": ["lib", 1, "sandbox"], "shared": ["web", 1, "sandbox"]}


def test_a_change_to_imported_data_does_not_reach_the_next_file(sandbox):
    sandbox.write("states/map.jinja", "{% set seen = [] %}")
    renderer = sandbox.context().renderer
    text = "{% from 'map.jinja' import seen %}{% do seen.append(1) %}{{ seen }}"
    assert [renderer.render_template(text) for _ in range(2)] == ["[1]", "[1]"]


def test_data_tags(sandbox):
    sandbox.write("states/d.yaml", b"\xef\xbb\xbfmode: 0644\r\nid: {{ grains.id }}\r\n")
    sandbox.write("states/d.json", '{"a": null}')
    text = """
    {% import_yaml 'd.yaml' as y %}{% import_json 'd.json' as j %}{% import_text 'd.json' as t %}
    {% profile as 'loading' %}{% load_yaml as block %}[{{ 1 + 1 }}, on]{% endload %}{% endprofile %}
    all: {{ [y, j, t, block] | json }}
    """
    assert render(sandbox, text).data["all"] == [{"mode": 644, "id": "sandbox"}, {"a": None}, '{"a": null}', [2, True]]


@pytest.mark.parametrize(
    "text",
    [
        "#!jinja | yaml\na: {{ 1 }}",
        "#!yaml_jinja\na: {{ 1 }}",
        '#!jinja|json\n{\t"a": {{ 1 }}}',
        "#!toml\na = 1",
        "#!yamlex\na: 0\na: 1",
        "#!py\ndef run():\n    return {'a': __salt__['slsutil.boolstr'](__sls__ == 'web', 1, 0)}",
        '#jinja2: {"variable_start_string": "<<"}\na: << 1 }}',
        b"\xef\xbb\xbf#!jinja|yaml\r\n{% set n = 1 %}\r\na: {{ n }}",
    ],
)
def test_pipelines(sandbox, text):
    assert render(sandbox, text).data == {"a": 1}


@pytest.mark.parametrize("text", ["", "# nothing\n", "{% if false %}a: 1{% endif %}"])
def test_empty_files(sandbox, text):
    assert render(sandbox, text).data == {}


def test_settings_choose_the_renderer_and_the_jinja_options(sandbox):
    sandbox.configure(
        renderer="jinja|json", jinja_sls_env={"line_statement_prefix": "%%"}, jinja_env={"trim_blocks": True}
    )
    assert render(sandbox, '%% if true\n{"a": 1}\n%% endif\n').data == {"a": 1}
    assert sandbox.context().renderer.render_template("{% if true %}\n%% a{% endif %}") == "%% a"


def test_a_blacklisted_renderer_is_refused(sandbox):
    sandbox.configure(renderer_blacklist=["py"])
    with pytest.raises(NatronError, match="switched off"):
        render(sandbox, "#!py\nrun = dict")


def test_a_users_renderer(sandbox):
    code = """
    def render(data, saltenv="base", sls="", argline="", **kwargs):
        return {argline: data.read().strip(), "sls": sls, "id": __grains__["id"]}
    """
    sandbox.write("states/_renderers/wrap.py", code)
    sandbox.call("saltutil.sync_all")
    assert render(sandbox, "#!jinja|wrap key\n{{ 2 * 3 }}").data == {"key": "6", "sls": "web", "id": "sandbox"}


def test_python_files_may_import_salt(sandbox):
    text = "#!py\nimport salt.utils.yaml\ndef run():\n    return salt.utils.yaml.safe_load('a: 1')"
    assert render(sandbox, text).data == {"a": 1}


@pytest.mark.parametrize(
    ("text", "output"),
    [("{{ 1 }}", "1"), ("{{ 1 }}\n\n", "1\n\n"), ("a\r\nb\r\n", "a\nb\n"), ("#!py\n{{ 1 -}}\n", "#!py\n1\n"), ("", "")],
)
def test_a_managed_template_keeps_its_first_line_and_last_newline(sandbox, text, output):
    assert sandbox.context().renderer.render_template(text) == output


def test_transform_ignores_a_shebang_in_a_value(sandbox):
    assert sandbox.context().renderer.transform("#!py\r\n", "gpg", source="key") == "#!py\r\n"


def test_compiled_code_freezes_no_filter_result(sandbox):
    renderer = sandbox.context().renderer
    text = f"{{{{ '{sandbox.work}/f' | is_empty }}}}"
    before = renderer.render_template(text, source="t.j2")
    sandbox.write("work/f", "")
    assert (before, renderer.render_template(text, source="t.j2")) == ("False", "True")


def in_new_process(sandbox, path):
    script = (
        "import sys, pathlib; from natron.testing import Sandbox;"
        f"print(Sandbox(pathlib.Path({str(sandbox.root)!r})).context().renderer.render_sls({path!r}, 'base').data,"
        "'jinja2' in sys.modules)"
    )
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.strip()


def test_plain_yaml_never_imports_jinja(sandbox):
    sandbox.write("states/plain.sls", "a: {b: 1}")
    assert in_new_process(sandbox, "plain.sls") == "{'a': {'b': 1}} False"


def test_a_damaged_code_cache_is_rebuilt(sandbox):
    render(sandbox, "a: {{ 'cached' }}")
    [cached] = sandbox.root.glob("var/**/jinja/*")
    intact = cached.read_bytes()
    cached.write_bytes(intact[:100])
    assert in_new_process(sandbox, "web/init.sls") == "{'a': 'cached'} True"
    assert cached.stat().st_size > 100


def test_map_file_tools(sandbox):
    sandbox.write("states/app/defaults.yaml", "server: {port: 80}")
    sandbox.write("states/app/deep/map.jinja", "{% import_yaml 'app/defaults.yaml' as d %}{% set app = [tpldir, d] %}")
    assert sandbox.call("jinja.load_map", "app/deep/map.jinja", "app") == ["app/deep", {"server": {"port": 80}}]
    assert sandbox.call("jinja.import_yaml", "app/defaults.yaml") == {"server": {"port": 80}}
    assert sandbox.call("defaults.get", "app:server:port") == 80
    assert sandbox.call("slsutil.findup", "app/deep", "defaults.yaml") == "app/defaults.yaml"
    assert sandbox.call("slsutil.renderer", "salt://app/defaults.yaml") == {"server": {"port": 80}}
    assert sandbox.call("slsutil.renderer", string="a: {{ n }}", n=2) == {"a": 2}
    with pytest.raises(NatronError, match="Did you mean 'app'"):
        sandbox.call("jinja.load_map", "app/deep/map.jinja", "apps")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_shebang_ends_with_any_line_end(sandbox, end):
    sandbox.write("states/ends.sls", end.join(["#!jinja|yaml", "sum: {{ 1 + 1 }}", ""]).encode())
    assert sandbox.call("slsutil.renderer", "salt://ends.sls") == {"sum": 2}


def test_ansibles_options_line_is_ordinary_text(sandbox):
    text = "#jinja2: trim_blocks: True\n{{ 1 }}\n"
    assert sandbox.context().renderer.render_template(text) == "#jinja2: trim_blocks: True\n1\n"
