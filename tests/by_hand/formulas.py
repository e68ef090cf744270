"""Converge four public formulas, unmodified, with Natron and with Salt, and compare the two machines.

    python -m tests.by_hand.formulas --salt BIN --sources DIR [FORMULA...]

DIR holds a git clone of each of github.com/saltstack-formulas/NAME-formula, as `NAME-formula` or
`saltstack-formulas+NAME-formula/repo`. Each formula gets its own test pillar and a fresh Debian root for each tool.
"""

import argparse
import difflib
import fnmatch
import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.chroot import DebianRoot


class Formula(NamedTuple):
    commit: str
    pillar: str
    sls: str
    installed: tuple[str, ...]
    offered: tuple[str, ...]
    works: str
    """A script that must succeed afterwards. What it prints is compared too."""
    prepare: str = ":"
    departs: str = ""
    """A pattern for the lines of the outcome where Natron departs from Salt on purpose."""


FORMULAS = {
    "nginx": Formula(
        "67871d08efe75cc9f8c3c4d9ccff83442687377b",
        "test/salt/default/pillar/nginx.sls",
        "test_dep.create_dependency_file,nginx",
        (),
        ("nginx",),
        "nginx -tq && ss -ltn | grep -q ':80 '",
    ),
    "openssh": Formula(
        "49520e699a23ac744e179fd88bb15295485eabb0",
        "test/salt/pillar/default.sls",
        "openssh.config,openssh.client,openssh.banner,openssh.moduli",
        (),
        ("openssh-server",),
        "ss -ltn | grep -q ':22 ' && sshd -T",
        prepare="mkdir /run/sshd",  # The formula checks its config before anything has started sshd.
    ),
    "users": Formula(
        "ed4c1f0aaa4c808960371aa1b3b2f60440f1c366",
        "test/salt/pillar/default.sls",
        "users",
        ("openssh-server", "git"),
        ("sudo", "libpam-google-authenticator"),
        "visudo -cq && id auser buser && ssh-keygen -qF importanthost -f ~buser/.ssh/known_hosts | cut -d' ' -f2-",
        prepare="useradd -mu 2000 cuser; useradd donald; groupadd badguys; "
        "mkdir -p /etc/polkit-1/localauthority.conf.d",
    ),
    "postgres": Formula(
        "7529300c287b1c288af0f494ca668c2217bd1c5d",
        "test/salt/pillar/postgres.sls",
        "postgres",
        ("locales",),
        ("postgresql", "postgresql-contrib"),
        # Salt stores passwords as MD5, and Natron as the server prefers, so a login stands in for the hashes.
        "cd /; PGPASSWORD=98ruj923h4rf psql -p 5433 -U localUser -Atc 'select user' db1 && "
        "su postgres -c 'pg_dumpall -p 5433 --no-role-passwords' | grep -vE '^(--|$)|restrict '",
        prepare="localedef -i en_US -f UTF-8 en_US.UTF-8",
        departs="db2-public|SCHEMA public OWNER",  # Salt ignores the owner of a schema that exists.
    ),
}
# Given a port, the formula comments out its own `port` line and writes it back on every run, under either tool.
FORMULAS["postgres-no-port"] = FORMULAS["postgres"]._replace(
    prepare=FORMULAS["postgres"].prepare + "; sed -i /^postgres.port/d pillar/settings.sls",
    works=FORMULAS["postgres"].works.replace("5433", "5432"),
)
NOT_COMPARED = (
    *(
        "/agent*",
        "/etc/salt*",
        "/tmp*",
        "/run/*",
        "/var/cache/*",
        "/var/log/*",
        "/var/lib/apt/*",
        "/var/lib/dpkg/*-old",
        "/etc/*-",
    ),
    *("/var/lib/postgresql/*/main/*", "/srv/my_tablespace/*", "/.*", "*/__pycache__*", "*/known_hosts.old"),
)
"""The tools' own files, logs, caches, the previous versions that Debian's tools keep, and database files."""
RANDOM = ("/etc/ssh/ssh_host_*", "*/ssl-cert-snakeoil.*", "/etc/ssl/certs/*.0", "*/known_hosts", "*dhparam*")
"""Keys and salted hashes, of which only the type, owner and mode are compared."""


class Outcome(NamedTuple):
    first: dict
    second: dict
    files: dict[str, str]
    unsettled: list[str]
    """The paths that the second run left different."""
    proof: str


def converge(name, clone, salt, use_salt):
    """Apply a formula twice in a fresh root."""
    formula = FORMULAS[name]
    archive = subprocess.run(["git", "-C", clone, "archive", formula.commit], capture_output=True, check=True).stdout
    with DebianRoot(*formula.installed, folders=[salt.parent]) as root:
        root.offer(*formula.offered)
        root.write("/usr/sbin/runlevel", "#!/bin/sh\necho N 2\n", 0o755)  # Salt asks, and no init has booted.
        root.write("/agent/formula.tar", archive)
        root.write("/agent/pillar/top.sls", "base: {'*': [settings]}")
        settings = {
            "id": "throwaway",
            "root_dir": "/agent/var",
            "file_client": "local",
            "enable_fqdns_grains": False,
            "file_roots": {"base": ["/agent/formula", "/agent/formula/test/salt/default/states"]},
            "pillar_roots": {"base": ["/agent/pillar"]},
        }
        root.write("/agent/conf/minion", json.dumps(settings))
        root.sh(f"""
            cd /agent; mkdir formula; tar -xf formula.tar -C formula; cp formula/{formula.pillar} pillar/settings.sls
            {f"ln -s {salt} bin" if use_salt else f"{root.python} -m natron link bin"}
            {formula.prepare}
        """)
        (first, files), (second, later) = ((_apply(root, formula.sls), _files(root)) for _ in range(2))
        unsettled = sorted({path for path, _ in files.items() ^ later.items() if not path.endswith("@TIME")})
        return Outcome(first, second, files, unsettled, root.sh(f"({formula.works}) 2>&1 || echo BROKEN"))


def _apply(root, sls):
    call = f"PATH=$PATH:/agent/bin salt-call -c /agent/conf --out=json -l quiet state.apply {sls}"
    results = json.loads(root.sh(f"{call} || true"))["local"]
    assert isinstance(results, dict), results
    return results


def _files(root):
    """Each path that differs from the fresh root, with its type, owner, mode and content."""
    listing = root.sh(r"find /.changes -mindepth 1 -printf '/%P\t%y %u:%g %m %l\n'")
    files = {}
    for path, status in (line.split("\t") for line in listing.splitlines()):
        if _matches(path, NOT_COMPARED):
            continue
        status = status.strip()
        if _matches(path, RANDOM):
            status = " ".join(status.split()[:3])
        elif status.startswith("f"):
            data = root.read_bytes(path)
            status += "\n" + (hashlib.sha256(data).hexdigest() if b"\0" in data else data.decode("latin-1"))
        files[re.sub(r"@[\d_:-]+$", "@TIME", path)] = status
    return files


def _matches(path, patterns):
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def faults(ours, theirs, departs):
    for run, results in (("first", ours.first), ("second", ours.second)):
        yield from (f"{run} run: {key} failed: {it['comment']}" for key, it in results.items() if not it["result"])
    for key in _reporting_changes(ours.second) - _reporting_changes(theirs.second):
        yield f"second run: {key} changed: {ours.second[key]['changes']}"
    yield from (f"second run: {path} changed" for path in ours.unsettled if path not in theirs.unsettled)
    if ours.proof.endswith("BROKEN"):
        yield f"the result does not work: {ours.proof}"
    mine, other = (each.files | {"(the outcome)": _outcome(each, departs)} for each in (ours, theirs))
    for path in sorted(mine.keys() | other.keys()):
        if mine.get(path) != other.get(path):
            lines = (each.get(path, "missing").splitlines() for each in (other, mine))
            yield "\n".join([path, *list(difflib.unified_diff(*lines, "Salt", "Natron", n=1, lineterm=""))[:30]])


def _reporting_changes(results):
    return {key for key, result in results.items() if result["changes"]}


def _outcome(outcome, departs):
    """Each state's result, then what the formula's check printed."""
    states = [f"{key}: {it['result']}, changed: {bool(it['changes'])}" for key, it in sorted(outcome.first.items())]
    lines = [*states, *outcome.proof.splitlines()]
    return "\n".join(line for line in lines if not (departs and re.search(departs, line)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--salt", type=Path, required=True, metavar="BIN", help="the bin folder of Salt's virtualenv")
    parser.add_argument("--sources", type=Path, required=True, metavar="DIR")
    parser.add_argument("names", nargs="*", metavar="FORMULA", help=", ".join(FORMULAS))
    options = parser.parse_args()
    status = 0
    for name in options.names or FORMULAS:
        repository = f"{name.partition('-')[0]}-formula"
        places = (options.sources / repository, options.sources / f"saltstack-formulas+{repository}/repo")
        clone = next(filter(Path.is_dir, places), None) or parser.error(f"{places[0]} is missing")
        ours, theirs = (converge(name, clone, options.salt.absolute(), use_salt) for use_salt in (False, True))
        found = list(faults(ours, theirs, FORMULAS[name].departs))
        print(
            f"{name}: {len(ours.first)} states, {len(ours.files)} paths, {len(found)} faults",
            *found,
            sep="\n",
            flush=True,
        )
        for key, result in theirs.first.items():
            if not result["result"]:
                print(f"Under Salt, {key} failed: {result['comment']}")
        for key in sorted(_reporting_changes(ours.second) & _reporting_changes(theirs.second)):
            print(f"Under both tools, the second run reports a change from {key}")
        status |= bool(found)
    return status


if __name__ == "__main__":
    sys.exit(main())
