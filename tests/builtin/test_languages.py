"""pip, virtualenv, gem and npm, on packages that the tests build. Nothing is downloaded."""

import base64
import json
import shutil
import subprocess
import sys
from functools import partial

import pytest

from tests.support.languages import tarball, wheel
from tests.support.sources import Repo
from tests.support.web import running_web

pytestmark = pytest.mark.system

GEM_SERVER = """
import http.server, os

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("/srv/gem-logins", "a") as file:
            print(self.headers["Authorization"], file=file)
        self.send_error(404)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass

server = http.server.HTTPServer(("127.0.0.1", 8808), Handler)
os.fork() or server.serve_forever()
"""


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


def test_clear_removes_only_an_environment(root):
    root.write("/srv/maker", '#!/bin/sh\nexec python3 -m venv --without-pip "$@"\n', 0o755)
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


def test_gems(root):
    root.sh("""
        mkdir /srv/gems; cd /srv/gems
        ruby -rrubygems/package -e '%w[1.0 2.0].each { |v|
            Gem::Package.build(Gem::Specification.new("demo", v), true) }'
        printf -- '---\\n:sources: []\\ninstall: --local\\n' >/etc/gemrc
        printf '#!/bin/sh\\ncd /srv/gems; exec gem "$@"' >/srv/gem; chmod +x /srv/gem
    """)
    root.check_life_cycle(
        ("gem.installed", "demo", {"version": "~> 1.0", "gem_bin": "/srv/gem"}),
        holds="ls /var/lib/gems/*/specifications/demo-1.0.gemspec",
        absent=("gem.removed", "demo"),
    )
    assert "Could not find" in root.state("gem.installed", "nothing")["comment"]
    assert "part of Ruby" in root.state("gem.removed", "json")["comment"]


def test_a_password_in_a_gem_source_is_sent_but_is_on_no_command_line(root):
    root.write("/srv/recording-gem", '#!/bin/sh\necho "$@" >>/srv/gem-calls; exec gem "$@"\n', 0o755)
    root.write("/srv/gem-server.py", GEM_SERVER)
    root.sh("""
        printf -- '---\\n:sources: []\\n' >/etc/gemrc; install -m 666 /dev/null /srv/gem-calls
        python3 /srv/gem-server.py
    """)
    source = "http://ann:hunter22@127.0.0.1:8808"
    result = root.state("gem.installed", "private", source=source, gem_bin="/srv/recording-gem", user="ann")
    assert f"Basic {base64.b64encode(b'ann:hunter22').decode()}" in root.read("/srv/gem-logins"), result
    assert "install private" in root.read("/srv/gem-calls") and "hunter22" not in root.read("/srv/gem-calls")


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
