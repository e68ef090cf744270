"""SELinux, against stand-ins for its tools."""


def test_relabelling_against_a_stand_in(sandbox, monkeypatch):
    script = """
        #!/bin/sh
        test -e @WORK@/done && exit
        echo "Would relabel @WORK@/a b from system_u:object_r:var_t:s0 to system_u:object_r:etc_t:s0"
        case "$*" in *" -n "*) ;; *) touch @WORK@/done; esac
    """
    sandbox.write("bin/restorecon", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    sandbox.write("bin/getenforce", "#!/bin/sh\necho Disabled").chmod(0o755)
    assert "SELinux is disabled" in sandbox.state("selinux.fcontext_policy_applied", sandbox.work)["comment"]

    sandbox.write("bin/getenforce", "#!/bin/sh\necho Enforcing")
    results = [
        sandbox.state("selinux.fcontext_policy_applied", sandbox.work, test=test) for test in (True, False, False)
    ]
    changes = {f"{sandbox.work}/a b": {"old": {"sel_type": "var_t"}, "new": {"sel_type": "etc_t"}}}
    assert [(each["result"], each["changes"]) for each in results] == [(None, changes), (True, changes), (True, {})]


def test_selinux_booleans_against_stand_ins(sandbox, monkeypatch):
    listing = "SELinux boolean    State  Default Description\n\nhttpd_can_sendmail   (on   ,  off)  Allow mail"
    sandbox.write("bin/semanage", f"#!/bin/sh\necho '{listing}'".encode()).chmod(0o755)
    sandbox.write("bin/setsebool", '#!/bin/sh\necho "$@" >@WORK@/call').chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    assert sandbox.state("selinux.boolean", "httpd_can_sendmail", value=True)["changes"] == {}
    result = sandbox.state("selinux.boolean", "httpd_can_sendmail", value=True, persist=True)
    assert result["changes"] == {"Default": {"old": "off", "new": "on"}}
    assert (sandbox.work / "call").read_text() == "-P httpd_can_sendmail=on\n"
