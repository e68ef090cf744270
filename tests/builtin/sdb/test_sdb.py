import pytest

from natron.config.load import load_config
from natron.node.node import Node
from natron.sdk.context import Job

DRIVER = """
    HELD = {}

    def get(key, profile=None):
        return HELD.get(key)

    def set(key, value, profile=None):
        return HELD.setdefault(key, value)

    def delete(key, profile=None):
        return HELD.pop(key) is not None
"""


@pytest.mark.parametrize(("role", "kind"), [("minion", "modules"), ("master", "runners")])
def test_a_value_is_set_and_deleted_through_its_driver(sandbox, role, kind):
    sandbox.write("own/sdb/held.py", DRIVER)
    sandbox.configure(module_dirs=[str(sandbox.root / "own")], own={"driver": "held"})
    sandbox.write("conf/master", (sandbox.config_dir / "minion").read_text())
    node = Node(load_config(role, str(sandbox.config_dir)))
    calls = [("sdb.set", "value"), ("sdb.get",), ("sdb.delete",), ("sdb.get",)]
    values = [node.run(Job(fun, ["sdb://own/key", *args]), kind=kind).value for fun, *args in calls]
    assert values == ["value", "value", True, None]
