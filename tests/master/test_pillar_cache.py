from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("cache")) as fleet:
        fleet.write("pillar/top.sls", "base: {'*': [main]}")
        yield fleet


def pillar(minion, **grains):
    return minion.request("pillar.render", grains=grains)["data"]


def test_a_pillar_is_rendered_again_exactly_when_something_that_it_read_changes(site):
    first, second = site.online("first", "second")
    site.write(
        "pillar/main.sls",
        """
        {% do salt['log.warning']('rendered ' ~ grains.id ~ ' ' ~ grains.role) %}
        who: {{ grains.id }}-{{ grains.role }}
        {% include 'extra.sls' ignore missing %}
        """,
    )
    for load in range(3):
        assert pillar(first, role="web", unread=load) == {"who": "first-web"}
    assert Path(site.paths.log).read_text().count("rendered first") == 1
    assert pillar(second, role="web") == {"who": "second-web"}
    assert pillar(first, role="db") == {"who": "first-db"}
    for size in "12":
        extra = site.write("pillar/extra.sls", f"size: {size}")
        assert pillar(first, role="db")["size"] == int(size)
    extra.unlink()
    assert "size" not in pillar(first, role="db")


@pytest.mark.parametrize(
    "source",
    ["n: {{ salt['cmd.run']('cat FILE') }}", "#!py\ndef run():\n    return {'n': int(open('FILE').read())}"],
)
def test_a_render_that_runs_code_is_never_reused(site, tmp_path, source):
    [minion] = site.online(tmp_path.name)
    site.write("pillar/main.sls", source.replace("FILE", str(tmp_path / "n")))
    for number in (1, 2):
        (tmp_path / "n").write_text(str(number))
        assert pillar(minion) == {"n": number}


@pytest.mark.parametrize(
    "source",
    [
        "{% set c = {'a': {'b': {'c': 1}}, 'n': None | strftime('%s%f')} %}\nn: t{{ c.n }}",
        "n: t{{ [20] | map('random' ~ '_str') | first | md5 }}",
        "n: {{ range(99999) | random }}-{{ range(99999) | random }}",
    ],
)
def test_a_render_that_reads_the_clock_or_chance_is_never_reused(site, tmp_path, source):
    [minion] = site.online(tmp_path.name)
    site.write("pillar/main.sls", source)
    assert pillar(minion)["n"] != pillar(minion)["n"]
