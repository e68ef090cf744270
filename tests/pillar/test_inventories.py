"""The external pillars postgres and reclass, on the real things."""

import sys

import pytest

from natron.errors import CompileError
from natron.node.pillar import master_tops, render_pillar
from tests.support.postgres import running_postgres

pytestmark = pytest.mark.system


def pillar_of(sandbox, minion_id, **source):
    sandbox.configure(ext_pillar=[source])
    return render_pillar(sandbox.context().opts, minion_id, {})


@pytest.mark.platforms
def test_postgres_folds_rows_into_a_pillar(sandbox):
    rows = "(VALUES ('w''1', 'a', 'x', 1), ('w''1', 'a', 'x', 2), ('w''1', 'a', 'y', NULL), ('other', 'b', 'x', 9))"
    query = f"SELECT k, j, v FROM {rows} AS t (id, k, j, v) WHERE id = %s"
    queries = {
        "plain": query,
        "named": [query, 1],
        "lists": {"query": query, "as_list": True, "ignore_null": True},
        "levels": {"query": query, "with_lists": "1"},
        "json": {"query": "SELECT jsonb_build_object('id', %s::text)", "as_json": True},
        "types": "SELECT %s, DATE '2020-01-02' AS day, 1.50 AS price",
    }
    with running_postgres() as server:
        login = {"host": server.host, "port": server.port, "user": server.user, "db": "postgres"}
        sandbox.configure(postgres=login | {"pass": server.password})
        assert pillar_of(sandbox, "w'1", postgres=queries).data == {
            "plain": {"a": {"x": 2, "y": None}},
            "named": {"a": {"j": "y", "v": None}},
            "lists": {"a": {"x": [1, 2]}},
            "levels": {"a": [2, None]},
            "json": {"id": "w'1"},
            "types": {"w'1": {"2020-01-02": "1.50"}},
        }
        assert '"gone" does not exist' in pillar_of(sandbox, "a", postgres=["SELECT %s FROM gone"]).errors[0]
        sandbox.configure(postgres=login | {"pass": "wr0ng-one"})
        [error] = pillar_of(sandbox, "a", postgres=[query]).errors
        assert "authentication failed" in error and "wr0ng-one" not in error


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_reclass_gives_parameters_and_applications(sandbox, monkeypatch, request):
    monkeypatch.setattr(sys, "path", [*sys.path])
    request.addfinalizer(lambda: [sys.modules.pop(each) for each in [*sys.modules] if each.startswith("reclass")])
    (sandbox.work / "reclass").symlink_to("/usr/lib/python3/dist-packages/reclass")
    sandbox.write("states/classes/web.yml", "applications: [nginx]\nparameters: {port: 80, url: 'h:${port}'}")
    sandbox.write("states/nodes/web1.yml", "classes: [web]\nparameters: {port: 8080}")
    options = {"reclass_source_path": str(sandbox.work)}
    pillar, errors, *_ = pillar_of(sandbox, "web1", reclass=options)
    assert errors == []
    assert (pillar["url"], pillar["__reclass__"]["applications"]) == ("h:8080", ["nginx"])
    assert "Node 'db1' not found" in pillar_of(sandbox, "db1", reclass=options).errors[0]
    sandbox.configure(master_tops={"reclass": options})
    assert master_tops(sandbox.context().opts, "web1", {}) == {"base": ["nginx"]}
    with pytest.raises(CompileError, match="not found"):
        master_tops(sandbox.context().opts, "db1", {})
