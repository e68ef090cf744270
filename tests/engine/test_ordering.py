"""Properties of the order, over random graphs."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from natron.engine.chunk import Source
from natron.engine.high import High
from natron.engine.linking import Linker
from natron.engine.lowering import lower
from natron.engine.ordering import order

KINDS = ["require", "watch", "onchanges", "onfail"]


def compiled(ids, edges, orders=None):
    """`edges` are (earlier, later, kind, whether it is written in its `_in` form)."""
    arguments = {name: {} for name in ids}
    for earlier, later, kind, inverse in edges:
        owner, key, other = (earlier, f"{kind}_in", later) if inverse else (later, kind, earlier)
        arguments[owner].setdefault(key, []).append({"test": other})
    for name, number in (orders or {}).items():
        arguments[name]["order"] = number
    faults = []
    high = High(faults)
    high.add({name: {"test.nop": [{k: v} for k, v in own.items()]} for name, own in arguments.items()}, Source(), {})
    chunks = lower(high.extended().values(), faults)
    Linker(chunks, {}, faults).link()
    return [step.chunk.low["__id__"] for step in order(chunks, faults)], faults


@st.composite
def graphs(draw):
    ids = [f"s{number}" for number in range(draw(st.integers(2, 12)))]
    pairs = st.lists(st.sampled_from(ids), min_size=2, max_size=2, unique=True).map(sorted)
    edges = draw(st.lists(st.tuples(pairs, st.sampled_from(KINDS), st.booleans()), min_size=1, max_size=20))
    return draw(st.permutations(ids)), [(*pair, kind, inverse) for pair, kind, inverse in edges]


@given(graphs(), st.data())
def test_every_state_runs_once_and_after_its_requisites_whatever_its_order(graph, data):
    ids, edges = graph
    orders = data.draw(st.dictionaries(st.sampled_from(ids), st.integers(-3, 3) | st.sampled_from(["first", "last"])))
    run, faults = compiled(ids, edges, orders)
    assert (sorted(run), faults) == (sorted(ids), [])
    assert all(run.index(earlier) < run.index(later) for earlier, later, *_ in edges)


@given(graphs())
def test_states_that_nothing_links_keep_their_written_order(graph):
    ids, edges = graph
    free = set(ids) - {name for edge in edges for name in edge[:2]}
    assert [name for name in compiled(ids, edges)[0] if name in free] == [name for name in ids if name in free]


@given(graphs())
def test_an_edge_back_is_reported_as_a_cycle(graph):
    ids, edges = graph
    earlier, later, *_ = edges[0]
    run, faults = compiled(ids, [*edges, (later, earlier, "require", False)])
    assert earlier not in run
    assert "Recursive requisites" in str(faults[0])


def test_a_chain_may_be_longer_than_the_call_stack():
    ids = [f"s{number}" for number in range(5000)]
    edges = [(later, earlier, "require", False) for earlier, later in pairwise(ids)]
    assert compiled(ids, edges) == (ids[::-1], [])
