"""FreeBSD's ports, with a makefile that reads the variables of bsd.options.mk, and a stand-in for pkg."""

import os
import shutil

import pytest

pytestmark = pytest.mark.system

MAKEFILE = """\
clean:
stage:
\ttest ! -e broken
deinstall:
\trm {work}/options
install:
\techo IPV6 $(if $(filter IPV6,$(net_tool_UNSET_FORCE)),off,on) > {work}/options
"""


@pytest.fixture
def port(sandbox, monkeypatch):
    work, make = sandbox.work, shutil.which("make")
    sandbox.write("work/net/tool/Makefile", MAKEFILE.format(work=work))
    scripts = {
        "make": f'if [ "$4" = -V ]; then echo IPV6 DOCS; else exec {make} "$@"; fi',
        "pkg": f'[ -e {work}/options ] && if [ "$2" = "%n %v" ]; then echo tool 1.0; else cat {work}/options; fi',
    }
    for name, script in scripts.items():
        sandbox.write(f"work/bin/{name}", f"#!/bin/sh\n{script}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{work}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PORTSDIR", str(work))
    return lambda **arguments: sandbox.state("ports.installed", "net/tool", **arguments)


def test_a_port_is_built_and_built_again_for_another_option(sandbox, port):
    assert port(test=True)["result"] is None and not (sandbox.work / "options").exists()
    assert port()["changes"] == {"tool": {"old": "", "new": "1.0"}}
    assert port(options=[{"IPV6": True}])["changes"] == {}
    assert port(options=[{"IPV6": "off"}])["changes"] and (sandbox.work / "options").read_text() == "IPV6 off\n"
    assert sandbox.call("ports.deinstall", "net/tool") == {"tool": {"old": "1.0", "new": ""}}


def test_a_failed_build_leaves_what_is_installed(sandbox, port):
    assert sandbox.call("ports.install", "net/tool")
    assert "not available" in port(options=[{"IPV7": True}])["comment"]
    assert "not with DOCS" in port(options=[{"DOCS": True}])["comment"]
    sandbox.write("work/net/tool/broken", "")
    assert port(options=[{"IPV6": False}])["result"] is False and (sandbox.work / "options").exists()
