"""The hosts file."""


def test_the_functions_read_and_edit_the_file_that_the_setting_names(sandbox):
    path = sandbox.write("work/hosts", b"# Mine\n192.0.2.1  db db2 # Main\n2001:db8::1 web\n")
    sandbox.configure(**{"hosts.file": str(path)})
    call = sandbox.context().call
    assert call("hosts.list_hosts") == {
        "192.0.2.1": {"aliases": ["db", "db2"], "comment": "Main"},
        "2001:db8::1": {"aliases": ["web"]},
    }
    assert (call("hosts.get_ip", "DB2"), call("hosts.get_ip", "none")) == ("192.0.2.1", "")
    assert call("hosts.get_alias", "2001:db8:0::1") == ["web"]
    assert call("hosts.has_pair", "192.0.2.1", ["db", "db2"]) and not call("hosts.has_pair", "192.0.2.1", "web")
    assert call("hosts.add_host", "192.0.2.1", "db3") and call("hosts.rm_host", "192.0.2.1", "db db2")
    assert call("hosts.set_host", "192.0.2.2", "a b", "New") and call("hosts.set_host", "2001:db8::1", "")
    assert call("hosts.set_comment", "192.0.2.1", "Spare") and not call("hosts.set_comment", "192.0.2.9", "None")
    assert path.read_text() == "# Mine\n192.0.2.1  db3\t\t# Spare\n192.0.2.2\t\ta b\t\t# New\n"
