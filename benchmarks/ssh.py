"""A run that changes nothing, on SSH targets with 50 templated files each, beside salt-ssh, Ansible and pyinfra.

The targets are folders of this machine, behind a throwaway sshd on loopback.
"""

from __future__ import annotations

import itertools
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import ENVIRONMENT, Report, Site, WrongAnswerError, median_seconds, parser

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.sshd import Sshd, running_sshd

FILES = 50
ANSIBLE_SECONDS = 30
"""Its run takes minutes, so it is stopped here, and its time is a lower bound."""
PYTHON = str(Path(sys.executable).resolve())
STATES = """
{% for n in range(50) %}
{{ grains.out }}/{{ n }}.conf:
  file.managed: [source: 'salt://host.j2', template: jinja, mode: '0640', context: {n: {{ n }}}]
{% endfor %}
"""
PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - template: {src: states/host.j2, dest: "{{ out }}/{{ n }}.conf", mode: "0640"}
      loop: "{{ range(50) | list }}"
      loop_control: {loop_var: n}
"""
DEPLOY = """
from pyinfra import host
from pyinfra.operations import files

for n in range(50):
    files.template(src="states/host.j2", dest=f"{host.data.out}/{n}.conf", mode="640", n=n)
"""


def prepare(site: Site, size: int) -> dict[str, str]:
    site.write("states/host.j2", "number {{ n }}\n")
    folders = {f"h{number}": site.root / f"out{number}" for number in range(size)}
    for folder in folders.values():
        folder.mkdir()
    return {name: str(folder) for name, folder in folders.items()}


def timed(site: Site, size: int, work: Callable[[], str], is_unchanged: Callable[[str], bool], runs: int) -> float:
    first = work()
    if [path.read_text() for path in site.root.glob("out*/49.conf")] != ["number 49\n"] * size:
        raise WrongAnswerError(first[-2000:])
    return median_seconds(work, is_unchanged, runs, warm_up=False)


def run(site: Site, *argv: str | Path, **environment: str) -> str:
    how = {"env": ENVIRONMENT | environment, "cwd": site.root, "stdin": subprocess.DEVNULL, "text": True}
    return subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=1800, **how).stdout


def salt_ssh(bin_dir: Path | None, sshd: Sshd, size: int) -> float:
    with Site(bin_dir) as site:
        login = {"host": "127.0.0.1", "port": sshd.port, "user": sshd.user, "priv": str(sshd.key)}
        login |= {"ssh_options": [f"UserKnownHostsFile={sshd.known_hosts}"], "set_path": f"{Path(PYTHON).parent}:$PATH"}
        hosts = prepare(site, size).items()
        roster = {name: login | {"thin_dir": f"{site.root}/{name}", "grains": {"out": out}} for name, out in hosts}
        site.configure("master", "master", roster_file=str(site.write("roster", json.dumps(roster))))
        site.write("states/files.sls", STATES)

        def is_unchanged(output: str) -> bool:
            states = [state for host in json.loads(output).values() for state in host.values()]
            return len(states) == size * FILES and all(state["result"] and not state["changes"] for state in states)

        job = ("salt-ssh", "master", "--static", "*", "state.apply", "files")
        return timed(site, size, lambda: json.dumps(site.run(*job)), is_unchanged, 1 if bin_dir else 5)


def ansible(bin_dir: Path, sshd: Sshd, size: int) -> float:
    with Site() as site:
        login = {"ansible_host": "127.0.0.1", "ansible_port": sshd.port, "ansible_python_interpreter": PYTHON}
        hosts = {name: login | {"out": out} for name, out in prepare(site, size).items()}
        site.write("hosts.json", json.dumps({"all": {"hosts": hosts}}))
        site.write("play.yml", PLAYBOOK)
        argv = [bin_dir / "ansible-playbook", "-i", "hosts.json", "-f", str(size), "--key-file", sshd.key, "play.yml"]
        options = f"-o UserKnownHostsFile={sshd.known_hosts} -o ControlMaster=auto -o ControlPersist=20s"
        settings = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_HOME": str(site.root), "ANSIBLE_SSH_ARGS": options}
        for host, number in itertools.product(hosts.values(), range(FILES)):
            site.write(f"{host['out']}/{number}.conf", f"number {number}\n").chmod(0o640)
        began = time.perf_counter()
        said = run(site, "timeout", str(ANSIBLE_SECONDS), *argv, **settings)
        if "ok: [" not in said or re.search(r"^(changed|failed|fatal):", said, re.MULTILINE):
            raise WrongAnswerError(said[-2000:])
        print(f"Ansible had checked {said.count('ok: [')} of {size * FILES} files when it ended or was stopped")
        return time.perf_counter() - began


def pyinfra(bin_dir: Path, sshd: Sshd, size: int) -> float:
    with Site() as site:
        login = {"ssh_hostname": "127.0.0.1", "ssh_port": sshd.port, "ssh_user": sshd.user, "ssh_key": str(sshd.key)}
        login["ssh_known_hosts_file"] = str(sshd.known_hosts)
        hosts = [(name, login | {"out": out}) for name, out in prepare(site, size).items()]
        site.write("inventory.py", f"hosts = {hosts!r}")
        site.write("deploy.py", DEPLOY)
        argv = [bin_dir / "pyinfra", "-y", "inventory.py", "deploy.py"]
        return timed(site, size, lambda: run(site, *argv), lambda said: said.count("] No changes") == size * FILES, 1)


def main() -> int:
    arguments = parser(__doc__, salt=True)
    arguments.add_argument("--peers", type=Path, required=True, help="the folder of ansible-playbook and pyinfra")
    arguments.add_argument("--hosts", type=int, default=10)
    options, report = arguments.parse_args(), Report()
    settings = {"MaxStartups": 100, "KexAlgorithms": "curve25519-sha256,curve25519-sha256@libssh.org"}
    # An empty home keeps this user's shell start-up files from being timed at every login.
    with Site() as site, running_sshd(site.root / "sshd", SetEnv=f"HOME={site.root}", **settings) as sshd:
        ours = salt_ssh(None, sshd, options.hosts)
        peers = [("salt-ssh", salt_ssh, options.salt, 5), ("pyinfra", pyinfra, options.peers, 1)]
        for name, measure, bin_dir, goal in [*peers, ("Ansible", ansible, options.peers, 5)]:
            peer = measure(bin_dir, sshd, options.hosts)
            report.ratio(f"{options.hosts} hosts, no change", "s", ours=ours, peer=peer, goal=goal, name=name)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
