"""npm against a registry on loopback."""

import base64
import json
import shutil
import subprocess
from functools import partial

import pytest

from tests.support.languages import tarball
from tests.support.sources import Repo
from tests.support.web import running_web

pytestmark = pytest.mark.system


def test_a_password_in_an_npm_url_is_sent_but_is_on_no_command_line(sandbox, tmp_path, monkeypatch):
    (repo := Repo(tmp_path / "repo")).commit({"package.json": '{"name": "cloned", "version": "1.0.0"}'})
    repo.git("update-server-info")
    (repo.folder / ".git/demo.tgz").write_bytes(tarball({"name": "demo", "version": "1.0.0"}))
    recorder = sandbox.write("bin/npm", f'#!/bin/bash\necho "$@" >>{tmp_path}/calls\nexec {shutil.which("npm")} "$@"')
    recorder.chmod(0o755)

    def serve(request):
        if request.headers.get("authorization") != f"Basic {base64.b64encode(b'ann:hunter@22').decode()}":
            return 401, {"WWW-Authenticate": "Basic"}, b""
        file = repo.folder / ".git" / request.path.partition("?")[0].removeprefix("/private.git/")
        return (200, {}, file.read_bytes()) if file.is_file() else (404, {}, b"")

    with running_web(tmp_path) as web:
        web.routes["/private.git/"], url = serve, web.url.replace("//", "//ann:hunter%4022@") + "/private.git"
        for key, value in {"cache": tmp_path / "cache", "cafile": web.ca_bundle, "registry": web.url}.items():
            monkeypatch.delenv(f"NPM_CONFIG_{key.upper()}", raising=False)
            monkeypatch.setenv(f"npm_config_{key}", str(value))
        env = {"GIT_SSL_CAINFO": web.ca_bundle, "GIT_TRACE": str(tmp_path / "calls")}
        monkeypatch.setenv("PATH", str(recorder.parent), prepend=":")
        specs = [f"{url}/demo.tgz", f"git+{url}"]
        result = sandbox.state("npm.installed", "both", pkgs=specs, dir=str(sandbox.work), env=env)
    assert result["result"] is True, result["comment"]
    assert {"cloned", "demo"} <= {path.name for path in (sandbox.work / "node_modules").iterdir()}
    assert "hunter" not in (tmp_path / "calls").read_text() + (sandbox.work / "package.json").read_text()


def test_npm_against_a_registry_on_loopback(sandbox, tmp_path, monkeypatch):
    with running_web(tmp_path) as web:
        versions = {}
        for version in ("1.0.0", "2.0.0"):
            about = {"name": "demo", "version": version}
            web.routes[f"/demo-{version}.tgz"] = tarball(about)
            versions[version] = about | {"dist": {"tarball": f"{web.url}/demo-{version}.tgz"}}
        web.routes["/demo"] = json.dumps(
            {"name": "demo", "versions": versions, "dist-tags": {"latest": "2.0.0"}}
        ).encode()
        for key, value in {"cache": tmp_path / "cache", "cafile": web.ca_bundle, "registry": web.url}.items():
            monkeypatch.delenv(f"NPM_CONFIG_{key.upper()}", raising=False)
            monkeypatch.setenv(f"npm_config_{key}", str(value))
        installed = partial(sandbox.state, "npm.installed", dir=str(sandbox.work), registry=web.url)
        assert installed("demo@^1", test=True)["result"] is None and not [*sandbox.work.iterdir()]
        assert installed("demo@^1")["changes"] == {"old": [], "new": ["demo@^1"]}
        assert installed("demo@^1", test=True)["result"] is True
        assert installed("demo@2.0.0")["changes"]
        assert installed("demo@latest", test=True)["result"] is True
        script = "console.log(require('demo/package.json').version)"
        assert subprocess.check_output(["node", "-e", script], cwd=sandbox.work, text=True) == "2.0.0\n"
        assert "404" in installed("nothing")["comment"]
        removed = partial(sandbox.state, "npm.removed", "demo", dir=str(sandbox.work))
        assert [removed()["changes"], removed()["changes"]] == [{"demo": "Removed"}, {}]
        npm = partial(sandbox.call, dir=str(sandbox.work))
        assert npm("npm.install", "demo@1.0.0")["added"] == 1 and npm("npm.list")["demo"]["version"] == "1.0.0"
        assert npm("npm.uninstall", "demo") is True and not (sandbox.work / "node_modules/demo").exists()
        assert sandbox.call("npm.cache_path") == str(tmp_path / "cache") and (tmp_path / "cache/_cacache").exists()
        assert sandbox.call("npm.cache_clean", force=True) is True and not (tmp_path / "cache/_cacache").exists()
