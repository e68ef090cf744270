"""Apply whole public sites, with their own pillar, under Natron and under Salt, and compare the two machines.

    python -m tests.by_hand.applied_sites --salt BIN --sources DIR --work DIR [SITE...]

applied_sites.toml describes the sites. --sources holds a git clone of each, as `OWNER+NAME` or `OWNER+NAME/repo`.
--work keeps the stand-ins and Salt's outcomes, so that a later run applies only Natron; empty it to start afresh.

Each tool gets a fresh Debian root with no network. Debian's packages and PyPI's are the real ones. Any other download
comes from a web server inside the root, which answers under the real host's name.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from tests.support.beside_salt import Outcome, apply_twice, install_agent, report
from tests.support.chroot import DebianRoot

DATA = Path(__file__).with_suffix(".toml")


class Site(NamedTuple):
    repository: str
    commit: str
    id: str
    states: str
    pillar: str
    works: str
    """A script that must succeed afterwards. What it prints is compared too."""
    sls: str = ""
    installed: tuple[str, ...] = ()
    """What the machine has before the first run."""
    offered: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    stand_ins: str = ":"
    """A script that fills /agent/web/HOST, once for both tools. It has the functions of `_MAKE_STAND_INS`."""
    prepare: str = ":"
    """A script that each root runs in the site's folder before the first run."""
    for_salt: str = ":"
    """As `prepare`, where Salt needs more than Natron does."""
    settings: dict | None = None
    random: tuple[str, ...] = ()
    varying: dict[str, str] | None = None
    departs: str = ""
    """These three are as `Outcome.without` and `report` take them."""


_MAKE_STAND_INS = r"""
mkdir -p /agent/web /agent/debs; cd /agent/web; export GNUPGHOME=/agent/web/gnupg; mkdir -m 700 gnupg
gpg -q --batch --passphrase '' --quick-generate-key stand-in@example.org future-default default never
gpg --export >key.gpg; gpg --armor --export >key.asc
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in -days 3650 \
    -addext "subjectAltName=$NAMES" -keyout tls.key -out tls.crt 2>/dev/null

# put PATH: a file, from standard input.
put() { mkdir -p "$(dirname "$1")"; cat >"$1"; }
# daemon PACKAGE NAME: an init script whose service does nothing.
daemon() {
    put /agent/debs/$1/etc/init.d/$2 <<END
#!/bin/sh
### BEGIN INIT INFO
# Provides: $2
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case \$1 in status) test -e /run/$2.up || exit 3;; stop) rm -f /run/$2.up;; *) touch /run/$2.up;; esac
END
    chmod 755 /agent/debs/$1/etc/init.d/$2
}
# repository FOLDER COMPONENT PACKAGE...: a signed apt repository. A package holds what is in /agent/debs/PACKAGE.
repository() (
    . /etc/os-release; mkdir -p $1; cd $1; index=dists/$VERSION_CODENAME/$2/binary-$(dpkg --print-architecture); shift 2
    for name; do
        printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: Nobody <nobody@example.org>\n%s\n' \
            $name 'Description: A stand-in' | put /agent/debs/$name/DEBIAN/control
        dpkg-deb --build /agent/debs/$name . >/dev/null
    done
    apt-ftparchive packages . | put $index/Packages; cd dists/$VERSION_CODENAME
    apt-ftparchive -o APT::FTPArchive::Release::Codename=$VERSION_CODENAME release . | gpg --clearsign >../InRelease
    mv ../InRelease .
)
"""
_SERVE = """
import http.server, os, ssl

class Handler(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(f"/{self.headers['Host']}{path}")

os.chdir("/agent/web")
server = http.server.ThreadingHTTPServer(("127.0.0.2", 443), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("tls.crt", "tls.key")
server.socket = tls.wrap_socket(server.socket, server_side=True)
if not os.fork():
    server.serve_forever()
"""


def stand_ins(site, folder):
    """A tar archive of /agent/web. Both tools get the same one, since its keys are random."""
    if not (archive := folder / "web.tar").exists():
        if site.wheels:
            download = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:", "-d", folder / "wheels"]
            subprocess.run([*download, *site.wheels], check=True)
        with DebianRoot(*site.installed) as root:
            names = ",".join(f"DNS:{host}" for host in ("localhost", *site.hosts))
            root.sh(f"NAMES={names}\n{_MAKE_STAND_INS}\n{site.stand_ins}\ntar -cf /web.tar -C /agent web")
            archive.write_bytes(root.read_bytes("/web.tar"))
    return archive.read_bytes()


def converge(site, clone, folder, salt, use_salt):
    """Apply a site twice in a fresh root."""
    web = stand_ins(site, folder)
    tree = subprocess.run(["git", "-C", clone, "archive", site.commit], capture_output=True, check=True).stdout
    with DebianRoot(*site.installed, folders=[salt.parent]) as root:
        root.offer(*site.offered)
        states, pillar = ([f"/agent/site/{part}"] for part in (site.states, site.pillar))
        install_agent(root, salt if use_salt else None, site.id, states, pillar, **site.settings or {})
        root.write("/agent/site.tar", tree)
        root.write("/agent/web.tar", web)
        root.write("/agent/serve.py", _SERVE)
        root.write("/etc/pip.conf", "[global]\nno-index = yes\nfind-links = /agent/wheels\n")
        for wheel in folder.glob("wheels/*"):
            root.write(f"/agent/wheels/{wheel.name}", wheel.read_bytes())
        root.sh(f"""
            cd /agent; mkdir site; tar -xf site.tar -C site; tar -xf web.tar
            hostname {site.id.partition(".")[0]}; echo "127.0.1.1 {site.id} $(hostname)" >>/etc/hosts
            echo 127.0.0.2 stand-in {" ".join(site.hosts)} >>/etc/hosts
            cat web/tls.crt | tee /usr/local/share/ca-certificates/stand-in.crt >>/etc/ssl/certs/ca-certificates.crt
            {root.python} serve.py >serve.log 2>&1
        """)
        root.sh(f"cd /agent/site\n{site.prepare}\n{site.for_salt if use_salt else ''}")
        return apply_twice(root, site.sls, site.works)


def main():
    sites = {name: Site(**described) for name, described in tomllib.loads(DATA.read_text()).items()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--salt", type=Path, required=True, metavar="BIN", help="the bin folder of Salt's virtualenv")
    parser.add_argument("--sources", type=Path, required=True, metavar="DIR")
    parser.add_argument("--work", type=Path, required=True, metavar="DIR")
    parser.add_argument("names", nargs="*", metavar="SITE", help=", ".join(sites))
    options = parser.parse_args()
    status = 0
    for name in options.names or sites:
        site = sites.get(name) or parser.error(f"{DATA.name} has no site {name}")
        place = options.sources / site.repository.replace("/", "+")
        clone = next(filter(Path.is_dir, (place / "repo", place)), None) or parser.error(f"{place} is missing")
        (folder := options.work / name).mkdir(parents=True, exist_ok=True)
        for tool in ("natron",) if (folder / "salt.json").exists() else ("salt", "natron"):
            outcome = converge(site, clone, folder, options.salt.absolute(), use_salt=tool == "salt")
            (folder / f"{tool}.json").write_text(json.dumps(outcome))
        saved = (Outcome(*json.loads((folder / f"{tool}.json").read_text())) for tool in ("natron", "salt"))
        ours, theirs = (each.without(random=site.random, varying=site.varying) for each in saved)
        status |= not report(name, ours, theirs, site.departs)
    return status


if __name__ == "__main__":
    sys.exit(main())
