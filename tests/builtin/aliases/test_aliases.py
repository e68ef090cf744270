"""Mail aliases."""

import pytest
from hypothesis import given

from natron.builtin.aliases.table import read_aliases, with_alias
from tests.support.tables import WORD, table_files


def test_the_functions_edit_the_file_and_have_it_indexed(sandbox, monkeypatch):
    path = sandbox.write("work/aliases", b"# Mine\nRoot: ann,\n  bob\nold: x\n")
    sandbox.write("bin/newaliases", "#!/bin/sh\necho indexed >>@WORK@/log").chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    sandbox.configure(**{"aliases.file": str(path)})
    call = sandbox.context().call
    assert call("aliases.list_aliases") == {"Root": "ann, bob", "old": "x"}
    assert (call("aliases.get_target", "root"), call("aliases.get_target", "none")) == ("ann, bob", "")
    assert call("aliases.has_target", "root", ["ann", "bob"]) and not call("aliases.has_target", "root", "ann")
    assert call("aliases.set_target", "ops", "eve") and call("aliases.rm_alias", "old") and call("aliases.rebuild")
    assert call("aliases.set_target", "ops", "eve") and call("aliases.rm_alias", "old")
    assert path.read_text() == "# Mine\nRoot: ann,\n  bob\nops: eve\n"
    assert (sandbox.work / "log").read_text() == "indexed\n" * 3


@given(table_files(b"Root: ann,", b"Ops:   bob # on call"), WORD, WORD)
def test_aliases(before, alias, target):
    after = with_alias(before, alias, target)
    assert read_aliases(after) == read_aliases(before) | {alias: target}
    assert with_alias(after, alias, None) == before


def test_an_alias_has_no_case_and_may_go_on_after_a_backslash():
    assert with_alias(b"Root: a, \\\nb\nops: c\nroot: d\n", "root", "e") == b"root: e\nops: c\n"


@pytest.mark.system
def test_an_alias_that_cannot_be_indexed_fails_every_time(root):
    root.write("/etc/aliases", "root: ann\n")
    root.write("/usr/bin/newaliases", "#!/bin/sh\nexit 1", 0o755)
    results = [root.state("alias.present", "root", target="bob")["result"] for _ in range(2)]
    root.sh("rm /usr/bin/newaliases")
    assert results == [False, False] and root.read("/etc/aliases") == "root: ann\n"


@pytest.mark.system
def test_an_alias_leaves_the_other_lines(root):
    root.write("/etc/aliases", before := b"# Mail\nlist: a,\n  b\n")
    root.check_life_cycle(
        ("alias.present", "root", {"target": ["ann", "bob"]}),
        holds="grep -x 'root: ann, bob' /etc/aliases",
        drift="sed -i s/bob/eve/ /etc/aliases",
        absent=("alias.absent", "root"),
    )
    assert root.read_bytes("/etc/aliases") == before
