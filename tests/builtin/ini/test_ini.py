"""The functions that read INI files. Edits are tested with those of other files."""


def test_options_are_read_by_file_section_and_name(sandbox):
    path, call = (
        str(sandbox.write("work/f", b"top = 0\n[s]\na = 1\na = 2\n; b = 3\n[80]\nc: x\n")),
        sandbox.context().call,
    )
    assert call("ini.get_ini", path) == {"top": "0", "s": {"a": "2"}, "80": {"c": "x"}}
    assert (call("ini.get_section", path, "s"), call("ini.get_section", path, "none")) == ({"a": "2"}, {})
    asked = [(None, "top"), (80, "c"), ("s", "b")]
    assert [call("ini.get_option", path, *each) for each in asked] == ["0", "x", None]
