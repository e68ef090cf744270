"""pip and virtualenv, on wheels that the tests build. Nothing is downloaded."""

import base64
import sys
from functools import partial

import pytest

from tests.support.languages import MAKER, wheel
from tests.support.web import running_web

pytestmark = pytest.mark.system


def test_a_virtualenv_and_its_packages(root):
    for file, data in (wheel("my_app", "1.0"), wheel("my_app", "2.0"), wheel("helper", "1.0")):
        root.write(f"/srv/wheels/{file}", data)
    root.write("/sandbox/states/app/requirements.txt", b"\xef\xbb\xbf# Ours\r\n-r ../base.txt\r\n")
    root.write("/sandbox/states/base.txt", "helper>=1")
    venv, offline = "/home/ann/venv", {"no_index": True, "find_links": "/srv/wheels", "user": "ann"}
    managed = (
        "virtualenv.managed",
        venv,
        {"requirements": "salt://app/requirements.txt", "python": "/usr/bin/python3", **offline},
    )
    made = root.check_converges(managed, holds=f"test -O {venv} && exit 1; {venv}/bin/python -Bm helper")
    assert made["changes"]["packages"] == {"new": ["helper==1.0"], "old": ""}
    installed = root.check_life_cycle(
        ("pip.installed", "My-App >= 1, < 2", {"bin_env": venv, **offline}),
        holds=f"{venv}/bin/python -Bm my_app | grep 1.0",
        absent=("pip.removed", "my.app", {"bin_env": venv, "user": "ann"}),
    )
    assert installed["changes"] == {"my_app==1.0": "Installed"}
    for version in ("1.0", "2.0"):
        at_url = f"my_app @ file:///srv/wheels/my_app-{version}-py3-none-any.whl"
        assert root.state("pip.installed", at_url, bin_env=venv, **offline)["changes"] == {
            f"my_app=={version}": "Installed"
        }
    assert root.state("pip.installed", at_url, bin_env=venv, test=True, **offline)["result"] is True
    assert root.state("pip.installed", "my_app", bin_env=venv, upgrade=True, test=True, **offline)["result"] is True
    root.write("/srv/limited.txt", "-c limits.txt\nmy_app\n")
    root.write("/srv/limits.txt", "helper<2\n")
    removed = root.state("pip.removed", "listed", requirements="/srv/limited.txt", bin_env=venv)
    assert removed["changes"] == {"my_app": "Removed"}
    failed = root.state("pip.installed", "nothing", bin_env=venv, **offline)
    assert (failed["result"], failed["changes"]) == (False, {}) and "No matching distribution" in failed["comment"]
    check_functions(root, venv)


def check_functions(root, venv):
    """In the environment of the test above, since a new one takes seconds to make."""
    for file, data in (wheel("other", "1.0"), wheel("other", "2.0"), wheel("other", "3.0rc1")):
        root.write(f"/srv/others/{file}", data)
    root.write(f"{venv}/pip.conf", "[global]\nno-index = true\nfind-links = /srv/others\n")
    pip, runs = partial(root.call, bin_env=venv), f"{venv}/bin/python -Bm other"
    assert pip("pip.install", "other<2")["retcode"] == 0 and root.sh(runs) == "1.0"
    assert pip("pip.list", "OTH") == {"other": "1.0"} and pip("pip.is_installed", "Other") is True
    assert {"other==1.0", f"pip=={pip('pip.version')}"} < set(pip("pip.freeze"))
    assert pip("pip.list_all_versions", "other") == ["1.0", "2.0"]
    assert pip("pip.list_upgrades") == {"other": "2.0 [wheel]"} and pip("pip.upgrade_available", "Other") is True
    assert pip("pip.upgrade")["changes"] == {"other": {"old": "1.0", "new": "2.0"}} and root.sh(runs) == "2.0"
    assert pip("pip.uninstall", "other")["retcode"] == 0 and not root.succeeds(runs)


def test_an_environment_is_made_by_the_function(root):
    root.write("/srv/maker", MAKER, 0o755)
    assert root.call("virtualenv.create", "/srv/made", "/srv/maker", system_site_packages=True)["retcode"] == 0
    assert "include-system-site-packages = true" in root.read("/srv/made/pyvenv.cfg")
    assert root.call("virtualenv.get_site_packages", "/srv/made") == root.sh("ls -d /srv/made/lib/*/site-packages")


def test_clear_removes_only_an_environment(root):
    root.write("/srv/maker", MAKER, 0o755)
    root.sh("mkdir -p /srv/project/lib; touch /srv/project/notes /srv/project/lib/code")
    remake = partial(root.state, "virtualenv.managed", "/srv/project", clear=True)
    assert remake(venv_bin="/srv/maker")["result"] and root.succeeds("test -e /srv/project/lib/code")
    assert remake(venv_bin="/srv/nothing")["result"] is False and root.succeeds("test -e /srv/project/bin/python")
    assert "/srv/project/lib" in remake(venv_bin="/srv/maker", test=True)["changes"]["removed"]
    assert remake(venv_bin="/srv/maker")["result"]
    assert root.sh("find /srv/project -name notes -o -name code") == "/srv/project/notes"


def test_an_index_password_is_sent_but_is_on_no_command_line(sandbox, tmp_path, monkeypatch):
    file, data = wheel("private", "1.0")
    recorder = sandbox.write(
        "pip", f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nexec /usr/bin/env {sys.base_prefix}/bin/python3 -m pip "$@"'
    )
    recorder.chmod(0o755)

    def serve(request):
        if request.headers.get("authorization") != f"Basic {base64.b64encode(b'ann:hunter22').decode()}":
            return 401, {}, b""
        return (
            200,
            {"Content-Type": "text/html"},
            data if request.path.endswith(file) else f"<a href={file}>{file}</a>".encode(),
        )

    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_FIND_LINKS"):  # The first two win over --cert.
        monkeypatch.delenv(variable, raising=False)
    with running_web(tmp_path) as web:
        web.routes["/"] = serve
        how = {"index_url": web.url.replace("//", "//ann:hunter22@"), "no_cache_dir": True}
        how |= {
            "bin_env": str(recorder),
            "trusted_host": "127.0.0.1",  # pip 24.2 cannot verify the certificate of an IP address.
            "target": str(sandbox.work),
            "env_vars": {"PIP_CONFIG_FILE": "/dev/null", "PIP_EXTRA_INDEX_URL": ""},
        }
        result = sandbox.state("pip.installed", "private", **how)
    assert result["changes"] == {"private==1.0": "Installed"}, result["comment"]
    assert "hunter22" not in (tmp_path / "calls").read_text()
