import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.engine.spelling import OF_EVERY_STATE, meant_by
from natron.errors import ArgumentError


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("mdoe", "mode"),
        ("Mode", "mode"),
        ("usr", "user"),
        ("only_if", "onlyif"),
        ("create", None),
        ("requires", "require"),
        ("required_in", "require_in"),
        ("on_change", "onchanges"),
        ("source-hash", "source_hash"),
        ("soruce_hahs", None),
        ("makedir", None),
        ("port", None),
        ("match", None),
        ("dest", None),
    ],
)
def test_what_a_slip_stands_for(slip, meant):
    assert meant_by(slip, ["mode", "user", "create", "source_hash", "makedirs"]) == meant


@given(st.sampled_from(sorted(name for name in OF_EVERY_STATE if len(name) > 4)), st.data())
def test_any_dropped_or_doubled_letter_is_caught(name, data):
    place = data.draw(st.integers(0, len(name) - 1))
    for slip in (name[:place] + name[place + 1 :], name[: place + 1] + name[place:]):
        assert meant_by(slip, []) or slip in OF_EVERY_STATE


@pytest.mark.parametrize("template", [{}, {"template": "jinja"}])
@pytest.mark.parametrize("slip", ["mdoe", "unles", "groups", "wach_in", "requiers", "chmod", "tempalte"])
def test_a_misspelt_restriction_stops_the_state_before_it_acts(sandbox, slip, template):
    path = sandbox.work / "token"
    template = {} if slip == "tempalte" else template
    result = sandbox.state("file.managed", path, contents="x", **{slip: "0600"}, **template)
    assert result["result"] is False and f"no argument '{slip}'" in result["comment"]
    assert not path.exists()


@pytest.mark.parametrize("text", ["{{ users }}", "{% include 'inner' %}"])
def test_a_variable_that_a_template_reads_is_no_slip(sandbox, text):
    sandbox.write("states/outer", text)
    sandbox.write("states/inner", "{{ users }}")
    result = sandbox.state("file.managed", sandbox.work / "f", source="salt://outer", template="jinja", users="ann")
    assert "warnings" not in result and (sandbox.work / "f").read_text() == "ann"


def test_a_custom_state_with_keywords_keeps_those_that_it_reads(sandbox):
    sandbox.write(
        "states/_states/own.py",
        """
        def done(name, **kwargs):
            return {"name": name, "result": True, "changes": {}, "comment": kwargs.get("requires", "")}
        """,
    )
    sandbox.call("saltutil.sync_states")
    assert sandbox.state("own.done", "a", requires="libc")["comment"] == "libc"
    assert sandbox.state("own.done", "a", onlyfi="false")["result"] is False


@pytest.mark.parametrize("option", ["dry_run", "dryrun", "noop", "check"])
def test_another_tools_word_for_a_dry_run_starts_no_real_one(sandbox, option):
    with pytest.raises(ArgumentError, match="test=True"):
        sandbox.apply("a: test.nop", **{option: True})


def test_an_unknown_option_of_a_run_is_reported(sandbox):
    assert "no option 'colour'" in sandbox.apply("a: test.nop", colour="red")["a"]["warnings"][0]


@pytest.mark.parametrize(
    ("function", "arguments"), [("file.tidied", {"max_age": 30}), ("file.directory", {"clean": True, "keep": "a"})]
)
def test_a_state_that_deletes_takes_no_unknown_argument(sandbox, function, arguments):
    kept = sandbox.write("work/a", "")
    assert sandbox.state(function, sandbox.work, **arguments)["result"] is False and kept.exists()


@pytest.mark.parametrize("slip", ["run_as", "runsa", "cdw"])
def test_a_command_does_not_run_with_a_misspelt_restriction(sandbox, slip):
    with pytest.raises(ArgumentError, match="Did you mean"):
        sandbox.call("cmd.run", "true", **{slip: "nobody"})


def test_no_keyword_that_a_state_hands_on_is_taken_for_a_slip():
    from natron.builtin.postgres.functions.roles import FLAGS
    from natron.sdk.registry import REGISTRIES

    states = REGISTRIES["states"]
    keywords = {*FLAGS, *(key for name in states.names() for key in states.find(name).signature.further)}
    assert {"createdb", "no_deps"} <= keywords
    assert {key: meant for key in keywords if (meant := meant_by(key, ()))} == {}


@pytest.mark.parametrize("extra", [{"makedirs": True}, {"recurse": ["user"]}, {"force": True}])
def test_an_argument_that_bounds_nothing_does_not_stop_a_clean(sandbox, extra):
    sandbox.write("states/d/a", "")
    stale = sandbox.write("work/d/stale", "")
    assert sandbox.state("file.recurse", stale.parent, source="salt://d", clean=True, **extra)["result"] is True
    assert not stale.exists()


@pytest.mark.parametrize(("value", "result"), [("some words", True), (True, False)])
def test_only_a_true_value_can_be_meant_for_test(sandbox, value, result):
    assert sandbox.state("file.managed", sandbox.work / "f", contents="x", text=value)["result"] is result
