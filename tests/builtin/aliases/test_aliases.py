"""Mail aliases."""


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
