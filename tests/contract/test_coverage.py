import runpy
from pathlib import Path

from natron.sdk.registry import REGISTRIES


def test_every_state_has_an_example_or_a_reason_why_it_cannot_run():
    states = REGISTRIES["states"]
    tried, excused = set(), {}
    for path in Path(__file__).parent.glob("test_*.py"):
        module = runpy.run_path(str(path))
        tried |= {example.function for example in module.get("EXAMPLES", ())}
        excused |= module.get("CANNOT_RUN", {})
    covered = {states.find(name).implementation for name in (*tried, *excused)}  # Another name for it counts too.
    built_in = [name for name in states.names() if states.find(name).implementation.__module__.startswith("natron.")]
    assert [name for name in built_in if states.find(name).implementation not in covered] == []
    assert all(excused.values()) and not tried & excused.keys()


def test_every_state_says_what_it_manages():
    states = [REGISTRIES["states"].find(name) for name in REGISTRIES["states"].names()]
    built_in = [each for each in states if each.implementation.__module__.startswith("natron.")]
    assert [each.name for each in built_in if each.manages is None] == []
