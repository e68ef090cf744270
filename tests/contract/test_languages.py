"""pip, virtualenv, gem and npm. Their tools start slowly, so these run with the platform tests."""

import json

import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples
from tests.support.languages import MAKER, tarball, wheel

pytestmark = [pytest.mark.system, pytest.mark.platforms]

VENV = {"bin_env": "/srv/venv"}
PIP = "/srv/venv/bin/python -m pip -q install"
GEMS = "ls /var/lib/gems/*/specifications 2>/dev/null || true"
SOURCE = "http://127.0.0.1:8808/"
PROJECT = {"dir": "/srv/project"}
NODE_MODULES = "cat /srv/project/node_modules/*/package.json 2>/dev/null || true"


def pip(function, name, arguments, setup=""):
    listing = "ls /srv/venv/lib/*/site-packages"
    return Example(function, name, VENV | arguments, setup=setup, shown_by=listing, irreversible="pip keeps no copy")


def npm(function, name, arguments, setup=""):
    return Example(function, name, arguments, setup=setup, shown_by=NODE_MODULES, irreversible="npm keeps no copy")


EXAMPLES = [
    Example(
        "virtualenv.managed",
        "/srv/new",
        {"venv_bin": "/srv/maker"},
        shown_by="ls /srv",
        irreversible="environment stays",
    ),
    pip("pip.installed", "demo", {"upgrade": True}, setup=f"{PIP} demo==1.0"),
    pip("pip.uptodate", "all", {}, setup=f"{PIP} demo==1.0"),
    pip("pip.removed", "demo", {}, setup=f"{PIP} demo"),
    Example("gem.installed", "demo", {"gem_bin": "/srv/gem"}, shown_by=GEMS, irreversible="stay"),
    Example("gem.removed", "demo", setup="/srv/gem install demo", shown_by=GEMS, irreversible="no copy"),
    Example("gem.sources_add", SOURCE, shown_by="gem sources"),
    Example("gem.sources_remove", SOURCE, setup=f"gem sources --add {SOURCE}", shown_by="gem sources"),
    npm("npm.installed", "demo@1.0.0", PROJECT),
    npm("npm.bootstrap", "/srv/project", {}, setup="rm -r /srv/project/node_modules"),
    npm("npm.removed", "demo", PROJECT),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot("python3-venv", "ruby", "npm") as root:
        for file, data in (wheel("demo", "1.0"), wheel("demo", "2.0")):
            root.write(f"/srv/wheels/{file}", data)
        root.write("/etc/pip.conf", "[global]\nno-index = true\nfind-links = /srv/wheels\n")
        root.write("/etc/gemrc", "---\n:sources: [http://127.0.0.1:8808/first/]\ninstall: --local\n")
        root.write("/root/.npmrc", f"cache=/var/cache/npm\nregistry={SOURCE}\n")
        root.write("/srv/maker", MAKER, 0o755)
        root.write("/srv/gem", '#!/bin/sh\ncd /srv/gems; exec gem "$@"\n', 0o755)
        root.write("/srv/gems/demo.tgz", tarball(about := {"name": "demo", "version": "1.0.0"}))
        versions = {"1.0.0": about | {"dist": {"tarball": f"{SOURCE}demo.tgz"}}}
        root.write(
            "/srv/gems/demo", json.dumps({"name": "demo", "versions": versions, "dist-tags": {"latest": "1.0.0"}})
        )
        root.sh("""
            mkdir /srv/project; cd /srv/gems
            /srv/maker /srv/venv; python3 -m zipfile -e /usr/share/python-wheels/pip-*.whl /srv/venv/lib/*/site-packages
            ruby -rrubygems/package -e 'Gem::Package.build(Gem::Specification.new("demo", "1.0"), true)'
            ruby -e 'print Marshal.dump([])' | gzip > specs.4.8.gz
            python3 -m http.server -b 127.0.0.1 8808 >/dev/null 2>&1 &
            until ss -ltn | grep -q :8808; do sleep 0.05; done
        """)
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
