import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import NatronError
from natron.target.matchers import compile_target
from natron.target.top import match_top

GRAINS = {"os": "Debian", "cpus": 4, "roles": ["web", {"db": "replica"}], "ipv4": ["10.1.2.3"], "ipv6": ["fd00::1"]}
PILLAR = {"app": {"url": "http://x:80", "on": True}}
GROUPS = {"debian": "G@os:Debian", "named": ["db1", "web1"], "both": "N@debian and N@named", "loop": "N@loop"}


def matches(tgt, tgt_type="compound"):
    return compile_target(tgt, tgt_type, nodegroups=GROUPS)("web1", GRAINS, PILLAR)


@pytest.mark.parametrize(
    ("tgt_type", "letter", "hits", "misses"),
    [
        ("glob", "", "web1 * web[0-9] w?b*", "web WEB1"),
        ("pcre", "E@", r"web\d$ we", "eb1"),
        ("list", "L@", "db1,web1", "web,web*"),
        ("grain", "G@", "os:deb* cpus:4 roles:web roles:db:replica", "OS:Debian os:Deb absent:*"),
        ("grain_pcre", "P@", "os:(?:Deb|Ubu)", "os:ebian"),
        (
            "pillar",
            "I@",
            "app:url:http://x:80 app:on:true app:url app:* app:U*",
            "app:url:http app:off app:http* app:u*:x",
        ),
        ("pillar_pcre", "J@", "app:url:https?:// app:u.l", "app:url:ftp app:rl"),
        ("ipcidr", "S@", "10.0.0.0/8 10.1.2.3 fd00::/8", "10.1.2.4 ::1"),
        ("nodegroup", "N@", "debian named both", ""),
    ],
)
def test_each_type_alone_and_in_a_compound(tgt_type, letter, hits, misses):
    for tgt in [*hits.split(), *misses.split()]:
        assert matches(tgt, tgt_type) is matches(letter + tgt) is (tgt in hits.split()), tgt


expressions = st.recursive(
    st.sampled_from(["web1", "db1"]),
    lambda inner: (
        st.builds("not {}".format, inner)
        | st.builds("( {} )".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=10,
)


@given(expressions)
def test_operators_bind_as_in_python(expression):
    assert matches(expression) is eval(expression, {"web1": True, "db1": False})


@given(st.lists(st.sampled_from(["(", ")", "and", "or", "not", "web1", "G@", "G@a", "E@(", "S@x", "N@loop", "P@a:["])))
def test_any_words_compile_or_are_refused(words):
    with contextlib.suppress(NatronError):
        assert matches(words) in (True, False)


@pytest.mark.parametrize(
    ("tgt", "cause"),
    [
        ("a b", "missing before 'b'"),
        ("(a or b)", "needs a space"),
        ("( a", "never closed"),
        ("G@os", "KEY:VALUE"),
        ("E@(", "regular expression"),
        ("N@debain", "Did you mean 'debian'"),
        ("N@loop", "cycle"),
        ("( " * 5000, "nested"),
        (" or ".join("a" * 20000), "terms"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_target_names_its_fault(tgt, cause):
    with pytest.raises(NatronError) as caught:
        matches(tgt)
    assert cause in str(caught.value)


def test_a_top_file_lists_each_entry_once_in_order():
    top = {
        "*": ["a"],
        "db*": ["no"],
        "os:Debian": [{"match": "grain"}, "b", "a"],
        "N@elsewhere": ["no"],
        "N@both": ["c"],
    }
    assert match_top(top, "web1", GRAINS, PILLAR, GROUPS) == ["a", "b", "c"]


def test_the_match_functions(sandbox):
    assert sandbox.call("match.filter_by", {"db*": 1, "sand* and G@id:sandbox": 2}) == 2
    assert sandbox.call("match.compound", "db*", minion_id="db1") is True
    assert sandbox.call("match.compound", "") is False


@pytest.mark.parametrize("space", ["", "\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize(("tree", "function"), [("states", "state.show_highstate"), ("pillar", "pillar.items")])
def test_a_match_entry_with_no_space_is_an_error_and_not_a_target_that_matches_nothing(sandbox, tree, function, space):
    sandbox.write(f"{tree}/top.sls", f"base:\n  'role:web':\n    - match:{space}grain\n    - web\n")
    said = str(sandbox.run(function).value)
    assert "top.sls:" in said and "match: grain" in said
