from natron.builtin.alternatives import functions as alternatives


def test_the_current_alternative_is_its_links_own_target(sandbox, given_files, monkeypatch):
    monkeypatch.setattr(alternatives, "FOLDER", str(sandbox.work))
    given_files({"editor": "-> /usr/bin/vim", "README": b""})
    current = [sandbox.call("alternatives.show_current", name) for name in ("editor", "README", "absent")]
    assert current == ["/usr/bin/vim", False, False]
    assert sandbox.call("alternatives.check_installed", "editor", "/usr/bin/nano") is False
