"""How long `natron diff` takes between two commits, for 1,000 minions in 20 roles of 300 states each.

A third of the states are templated files, and every tenth of those names its host. Each minion has a pillar value of
its own. With "own states", an SLS file names the host too. Only "again" finds compiled templates in the cache.
"""

from __future__ import annotations

import json
import resource
import shutil
import subprocess
import sys
from typing import Any

from harness import ENVIRONMENT, NATRON, Report, Site, median_seconds, parser

ROLES, APPS, COMMON_APPS = 20, 10, 2
"""Each role has this many apps of 30 states, of which some are the same for all roles."""
APP = {
    "states/NAME/map.jinja": """
        {% set defaults = salt['grains.filter_by']({
            'Debian': {'package': 'NAME', 'folder': '/etc/NAME'},
            'RedHat': {'package': 'NAME-server', 'folder': '/etc/NAME.d'},
        }) %}
        {% set settings = salt['pillar.get']('NAME', defaults, merge=True) %}
    """,
    "states/NAME/init.sls": """
        {% from 'NAME/map.jinja' import settings %}
        NAME-package:
          pkg.installed:
            - name: {{ settings.package }}
        NAME-user:
          user.present:
            - name: NAME
        {% for number in range(10) %}
        {{ settings.folder }}/{{ number }}.conf:
          file.managed:
            - source: salt://NAME/files/{{ number }}.conf
            - template: jinja
            - context: {port: {{ settings.port + number }} }
            - require: [pkg: NAME-package]
            - watch_in: [service: NAME]
        {% endfor %}
        {% for number in range(17) %}
        /srv/NAME/{{ number }}:
          file.directory:
            - user: NAME
            - makedirs: true
            - require: [user: NAME-user]
        {% endfor %}
        NAME:
          service.running:
            - enable: true
    """,
    "states/NAME/files/0.conf": "host {{ grains.fqdn }} in rack {{ pillar.rack }}\n\n\n\nport {{ port }}\nretries 3\n",
    "states/NAME/files/1.conf": "{% from 'NAME/map.jinja' import settings %}include {{ settings.folder }}/*\n",
    **{
        f"states/NAME/files/{number}.conf": "port {{ port }}\nzone {{ pillar.site.zone }}\n" + "setting value\n" * 20
        for number in range(2, 10)
    },
}
HOSTNAME = "hostname: {host.present: [name: '{{ grains.fqdn }}', ip: 127.0.1.1]}"


def write_site(site: Site) -> None:
    def git(*words: str) -> None:
        identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.org")
        subprocess.run(["git", *identity, *words], cwd=site.root, check=True, capture_output=True)

    def commit(tag: str, parent: str, path: str, old: str, new: str) -> None:
        git("checkout", "--detach", parent)
        site.write(path, (site.root / path).read_text().replace(old, new))
        git("commit", "-am", tag)
        git("tag", tag)

    apps = {"common": [f"common{number}" for number in range(COMMON_APPS)]}
    apps |= {f"role{role}": [f"r{role}app{number}" for number in range(APPS - COMMON_APPS)] for role in range(ROLES)}
    for group, names in apps.items():
        site.write(f"states/{group}.sls", json.dumps({"include": names}))
        site.write(f"pillar/{group}.sls", json.dumps({name: {"port": 8000} for name in names}))
        for name in names:
            for path, text in APP.items():
                site.write(path.replace("NAME", name), text.replace("NAME", name))
    site.write("pillar/site.sls", "site: {zone: east}\nrack: {{ grains.rack }}")
    targets = {f"G@role:{role}": [role] for role in apps if role != "common"}
    site.write("states/top.sls", json.dumps({"base": {"*": ["common"], **targets}}))
    site.write("pillar/top.sls", json.dumps({"base": {"*": ["common", "site"], **targets}}))
    git("init")
    git("add", "states", "pillar")
    git("commit", "-m", "Start")
    git("tag", "start")
    commit("one-role", "start", "states/r7app3/files/0.conf", "retries 3", "retries 5")
    commit("every-role", "start", "pillar/site.sls", "east", "west")
    commit("own-states", "start", "states/common0/init.sls", "common0-user:", f"{HOSTNAME}\ncommon0-user:")
    commit("own-states-edited", "own-states", "states/common1/init.sls", "range(17)", "range(18)")


def write_fleet(site: Site, size: int) -> None:
    fleet = {}
    for number in range(size):
        role, family = f"role{number % ROLES}", "RedHat" if number % ROLES > 14 else "Debian"
        name = f"{role}-{number}.example.org"
        fleet[name] = {"id": name, "fqdn": name, "role": role, "os_family": family, "rack": number}
        fleet[name] |= {f"other{each}": f"value {each} of {name}" for each in range(60)}
    site.write(f"{size}.json", json.dumps(fleet))


def main() -> int:
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=3)
    runs, report = options.parse_args().runs, Report()
    with Site() as site:
        write_site(site)
        config = site.configure("host", "minion", file_client="local")

        def measure(
            row: str, old: str, new: str, size: int, changed: int, goal: float | None, *, keep: bool = False
        ) -> float:
            """Gives the processor time."""
            argv = [NATRON, "diff", old, new, "-c", config, "--grains", site.root / f"{size}.json", "--out=json"]

            def diff() -> Any:
                return json.loads(subprocess.run(argv, env=ENVIRONMENT, stdout=subprocess.PIPE).stdout)

            def is_right(answer: Any) -> bool:
                return len(answer["changed"]) == changed and not (answer["failing"] or answer["gaps"])

            def forget() -> None:
                shutil.rmtree(site.root / "host/var", ignore_errors=True)

            write_fleet(site, size)
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            seconds = median_seconds(diff, is_right, runs, None if keep else forget, warm_up=False)
            used = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / runs
            if goal:
                report.at_most(f"{size} minions, {row}", "s", seconds, goal)
            report.note(f"{size} minions, {row}: processor", "s", used)
            return used

        measure("one role", "start", "one-role", 1000, 1000 // ROLES, 3)
        measure("one role, again", "start", "one-role", 1000, 1000 // ROLES, 3, keep=True)
        many = measure("every role", "start", "every-role", 1000, 1000, 30)
        measure("own states", "own-states", "own-states-edited", 1000, 1000, 30)
        few = measure("every role", "start", "every-role", 100, 100, None)
        report.at_most("the cost of ten times the minions", "times", many / few, 10)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
