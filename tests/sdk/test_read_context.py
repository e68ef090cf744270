"""Looking cannot write."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import natron
from natron.builtin.pkg import package_manager
from natron.builtin.service import service_manager
from natron.config import Config
from natron.errors import RefusedError
from natron.host.files import Files
from natron.host.host import Provider
from natron.sdk import Change, Context, Plan, ReadContext, Report
from natron.sdk.context import with_full_context
from natron.sdk.registry import REGISTRIES, Plugin

SOURCE = Path(natron.__file__).parent


def reachable(start):
    """All that the attributes of the engine's objects, private ones too, and the values of mappings lead to."""
    found, pending = {}, [start]
    while pending:
        if id(each := pending.pop()) in found:
            continue
        found[id(each)] = each
        if isinstance(each, dict):
            pending += each.values()
        elif isinstance(each, SimpleNamespace) or type(each).__module__.startswith(
            ("natron.sdk", "natron.host", "natron.engine")
        ):
            pending += [getattr(each, name, None) for name in dir(each) if not name.startswith("__")]
    return list(found.values())


@pytest.mark.parametrize("test", [True, False])
def test_a_state_and_its_preview_get_no_way_to_write_and_no_test_flag(sandbox, monkeypatch, test):
    seen = []

    class Probe(Change):
        def preview(self, ctx):
            seen.append(reachable(ctx))
            return Report()

        def apply(self, ctx):
            return Report(type(ctx).__name__)

    def probe(ctx, name):
        seen.append(reachable(ctx))
        return Plan(Probe())

    monkeypatch.setitem(REGISTRIES["states"]._plugins, "test.probe", Plugin("test.probe", probe))
    assert sandbox.state("test.probe", "a", test=test)["comment"] == ("" if test else "Context")
    assert len(seen) == 1 + test
    for ctx, *rest in seen:
        assert type(ctx) is ReadContext
        assert not any(hasattr(ctx, name) for name in ("test", "run", "call", "catalog", "functions", "device"))
        assert [each for each in rest if isinstance(each, Context | Files)] == []
        assert {"test" in each for each in rest if isinstance(each, Config)} == {False}


def test_a_state_reads_files_as_a_dry_run_has_left_them(sandbox):
    ctx, path = sandbox.context(), sandbox.work / "a"
    path.write_text("old")
    with ctx.files.rehearsal():
        ctx.files.foresee(str(path), None)
        assert ctx.look(lambda reader: reader.files.read_bytes(str(path))) is None
    assert ctx.look(lambda reader: reader.files.read_bytes(str(path))) == b"old"


@pytest.mark.parametrize("make", [package_manager, service_manager])
def test_a_provider_refuses_every_change_while_a_state_looks(sandbox, make):
    def change_all(ctx):
        provider = ctx.host.provider(make)
        for name in set(provider.changing) - {"reload_definitions"}:
            with pytest.raises(RefusedError, match=name):
                getattr(provider, name)()  # With no arguments, a call that got through would do nothing either.
        return provider

    ctx = sandbox.context()
    provider = ctx.look(change_all)
    assert isinstance(provider, Provider) and len(provider.changing) > 3
    with pytest.raises(TypeError):
        ctx.look(with_full_context(lambda full: getattr(provider, provider.changing[0])()))


def having(pattern):
    files = (path for path in SOURCE.rglob("*.py") if re.search(pattern, path.read_text()))
    return {str(path.relative_to(SOURCE).with_suffix("")).removeprefix("builtin/") for path in files}


def test_few_states_reach_the_full_context():
    users_code = {
        "sdk/context",
        "sdk/keywords",
        "sdk/replacing",
        "compat/states",
        "cmd/states",
        "file/states/serialize",
    }
    other_machines = {"net", "orchestration", "ssh_pki", "x509"}
    staged_sync = {"saltutil"}
    others = having(r"\bwith_full_context\b") - users_code
    assert {name.partition("/")[0] for name in others} == other_machines | staged_sync
    assert having(r"cast\(.?Context\b|\b_full\(") == {"sdk/context"}


def test_only_the_engine_applies_a_change():
    """A change may hand on to itself, or to the one that it wraps."""
    assert having(r"(?<!self)(?<!self\._change)(?<!super\(\))\.apply\((self\._?)?ctx\)") == {"engine/changes"}
