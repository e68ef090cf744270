"""Any few states, on a tree with links in it: the dry run is what happens, and only named content is lost."""

import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from natron.testing import Sandbox

FILES = ("f", "g", "d/f", "d/s/f", "e/g")
LINKS = {"lf": "f", "ld": "d", "e/up": "../d/s", "void": "nowhere"}
paths = st.sampled_from([*FILES, *LINKS, "d", "e", "d/s", "ld/f", "ld/s", "e/up/f", "n", "n/f", "d/n", "ld/n"])


def state(function, **arguments):
    return st.tuples(st.just(function), st.fixed_dictionaries({"name": paths, **arguments}))


yes, either = st.just(True), st.booleans()
states = st.one_of(
    state("managed", contents=st.just("new"), makedirs=yes),
    state("absent"),
    state("directory", makedirs=yes, force=either, clean=either),
    state("directory", makedirs=yes, force=yes, backupname=paths),
    state("symlink", makedirs=yes, force=either, target=paths),
    state("rename", makedirs=yes, force=either, source=paths),
    state("copy", makedirs=yes, force=either, source=paths),
    state("hardlink", makedirs=yes, force=either, target=paths),
    state("recurse", source=st.just("salt://tree"), clean=either),
)


def laid_out(root):
    sandbox = Sandbox(Path(root))
    for path in ("tree/f", "tree/s/g"):
        sandbox.write(f"states/{path}", "served")
    for path in FILES:
        sandbox.write(f"work/{path}", path)
    for path, target in LINKS.items():
        (sandbox.work / path).symlink_to(target)
    return sandbox


def as_sls(sandbox, chosen):
    def placed(key, value):
        return (
            f"{sandbox.work}/{value}"
            if key in ("name", "source", "target", "backupname") and ":" not in value
            else value
        )

    declared = {
        f"s{number}": {f"file.{function}": [{key: placed(key, value)} for key, value in arguments.items()]}
        for number, (function, arguments) in enumerate(chosen)
    }
    return f"#!json\n{json.dumps(declared)}"


@given(st.lists(states, min_size=1, max_size=3))
def test_the_dry_run_is_what_happens(chosen):
    with tempfile.TemporaryDirectory() as root:
        sandbox = laid_out(root)
        sls = as_sls(sandbox, chosen)
        dry, real = sandbox.apply(sls, test=True), sandbox.apply(sls)
    for key, result in real.items():
        assert "exception" not in result["comment"] + dry[key]["comment"]
        # What a package or command could yet supply is pending, with the reason. Later states then see another tree.
        said = f"{dry[key]['comment']} {dry[key].get('warnings')}"
        if result["result"] is False and dry[key]["result"] is None and ("fail" in said or "leads nowhere" in said):
            break
        expected = None if result["result"] and result["changes"] else result["result"]
        assert dry[key]["result"] is expected, (dry[key]["comment"], result["comment"])


@given(states)
def test_only_what_is_named_is_lost(chosen):
    function, arguments = chosen
    with tempfile.TemporaryDirectory() as root:
        sandbox = laid_out(root)
        named = sandbox.work / arguments.get("backupname", arguments["name"])
        is_followed = function in ("managed", "recurse") or arguments.get("clean")
        named = named.resolve() if is_followed else named.parent.resolve() / named.name
        safe = {path for path in FILES if not (sandbox.work / path).is_relative_to(named)}
        if function in ("rename", "copy", "hardlink"):
            origin = (sandbox.work / arguments.get("source", arguments.get("target"))).resolve()
            safe |= {path for path in FILES if sandbox.work / path == origin}
        sandbox.apply(as_sls(sandbox, [chosen]))
        assert safe <= {path.read_text() for path in sandbox.work.rglob("*") if path.is_file()}
