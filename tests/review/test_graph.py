from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.review.graph import MAX_ROWS, critical_path, run_svg

SVG = "{http://www.w3.org/2000/svg}"


def run_of(*states):
    """Each state is its ID, its milliseconds, and the IDs that it needs."""
    start, record = 0, []
    for name, duration, *needs in states:
        record.append({"tag": name, "id": name, "start": start, "duration": duration, "needs": needs})
        start += duration / 1000
    return {"jid": "1", "states": record}


def test_the_critical_path_is_the_slowest_chain_and_not_the_slowest_state():
    run = run_of(("a", 30), ("alone", 60), ("b", 5), ("c", 30, "a", "b"), ("d", 10, "c"))
    assert [state["id"] for state in critical_path(run)] == ["a", "c", "d"]
    rows = list(ElementTree.fromstring(run_svg(run)).iter(f"{SVG}g"))
    assert ["critical" in row.get("class") for row in rows] == [True, False, False, True, True]
    widths = [float(row.find(f"{SVG}rect").get("width")) for row in rows]
    assert widths[1] == pytest.approx(2 * widths[0], abs=0.2)


def test_a_long_run_keeps_its_failures_and_says_what_is_left_out():
    run = run_of(*((f"s{number}", number) for number in range(MAX_ROWS + 50)))
    run["states"][0]["result"] = False
    svg = run_svg(run)
    assert (svg.count('<g class="state'), svg.count("state failed")) == (MAX_ROWS, 1)
    assert "50 quick states are not drawn" in svg


ANYTHING = st.sampled_from(['"><script>alert(1)</script>', "]]>&\x00\x1b\ud800", None, [{}]]) | st.text() | st.floats()
KEYS = st.sampled_from(["tag", "id", "name", "function", "sls", "comment", "start", "duration", "needs", "ran"])


@given(st.lists(st.dictionaries(KEYS, ANYTHING) | ANYTHING, max_size=4), ANYTHING)
def test_whatever_a_minion_sends_stays_text(states, jid):
    svg = ElementTree.fromstring(run_svg({"jid": jid, "states": states}, "<b>").encode())
    assert {each.tag.removeprefix(SVG) for each in svg.iter()} <= {"svg", "title", "rect", "text", "line", "path", "g"}
    assert [name for each in svg.iter() for name in each.attrib if name.startswith(("style", "on", "href"))] == []
