"""Converge four public formulas, unmodified, with Natron and with Salt, and compare the two machines.

    python -m tests.by_hand.formulas --salt BIN --sources DIR [FORMULA...]

DIR holds a git clone of each of github.com/saltstack-formulas/NAME-formula, as `NAME-formula` or
`saltstack-formulas+NAME-formula/repo`. Each formula gets its own test pillar and a fresh Debian root for each tool.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.beside_salt import apply_twice, install_agent, report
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
IGNORED = ("/var/lib/postgresql/*/main/*", "/srv/my_tablespace/*", "*/known_hosts.old")
RANDOM = ("*/known_hosts", "*dhparam*")


def converge(name, clone, salt, use_salt):
    """Apply a formula twice in a fresh root."""
    formula = FORMULAS[name]
    archive = subprocess.run(["git", "-C", clone, "archive", formula.commit], capture_output=True, check=True).stdout
    with DebianRoot(*formula.installed, folders=[salt.parent]) as root:
        root.offer(*formula.offered)
        states = ["/agent/formula", "/agent/formula/test/salt/default/states"]
        install_agent(root, salt if use_salt else None, "throwaway", states, ["/agent/pillar"])
        root.write("/agent/formula.tar", archive)
        root.write("/agent/pillar/top.sls", "base: {'*': [settings]}")
        root.sh(f"""
            cd /agent; mkdir formula; tar -xf formula.tar -C formula; cp formula/{formula.pillar} pillar/settings.sls
            {formula.prepare}
        """)
        return apply_twice(root, formula.sls, formula.works).without(IGNORED, RANDOM)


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
        status |= not report(name, ours, theirs, FORMULAS[name].departs)
    return status


if __name__ == "__main__":
    sys.exit(main())
