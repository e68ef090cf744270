"""How long `natron check` takes on a tree of 200 files, with one fault in it to find."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from typing import Any

from harness import ENVIRONMENT, NATRON, Report, Site, median_seconds, parser

FORMULAS, RUNS = 33, 7
FILES = {
    "states/NAME/map.jinja": """
        {% set defaults = salt['grains.filter_by']({
            'Debian': {'package': 'NAME', 'config': '/etc/NAME/NAME.conf'},
            'RedHat': {'package': 'NAME-server', 'config': '/etc/NAME.conf'},
        }, default='Debian') %}
        {% set settings = salt['pillar.get']('NAME', defaults, merge=True) %}
    """,
    "states/NAME/init.sls": """
        {% from 'NAME/map.jinja' import settings %}
        include: [.config, .service]
        NAME-package:
          pkg.installed:
            - name: {{ settings.package }}
        NAME-user:
          user.present:
            - name: NAME
            - system: true
    """,
    "states/NAME/config.sls": """
        {% from 'NAME/map.jinja' import settings %}
        NAME-config:
          file.managed:
            - name: {{ settings.config }}
            - source: salt://NAME/files/main.conf.jinja
            - template: jinja
            - mode: '0644'
            - context: {settings: {{ settings | json }} }
            - require: [pkg: NAME-package]
        {% for site in settings.sites %}
        /srv/NAME/{{ site }}:
          file.directory:
            - user: NAME
            - makedirs: true
            - require: [user: NAME-user]
        {% endfor %}
    """,
    "states/NAME/service.sls": """
        NAME-service:
          service.running:
            - name: NAME
            - enable: true
            - watch: [file: NAME-config]
    """,
    "states/NAME/files/main.conf.jinja": """
        listen {{ settings.port }} on {{ grains.id }}
        {% for site in settings.sites %}
        site {{ site }} { root /srv/NAME/{{ site }} }
        {% endfor %}
    """,
    "pillar/NAME.sls": "NAME: {port: 8000, sites: [shop, blog, wiki]}",
}


def main() -> int:
    parser(__doc__).parse_args()
    report, names = Report(), [f"app{number}" for number in range(FORMULAS)]
    with Site() as site:
        for name in names:
            for path, text in FILES.items():
                site.write(path.replace("NAME", name), text.replace("NAME", name))
        for tree in ("states", "pillar"):
            site.write(f"{tree}/top.sls", json.dumps({"base": {"*": names}}))
        site.write(
            "states/app7/service.sls",
            FILES["states/NAME/service.sls"].replace("NAME", "app7").replace("enable", "enabel"),
        )
        argv = [NATRON, "check", "-c", site.configure("host", "minion", file_client="local"), "--out=json"]

        def check() -> Any:
            return json.loads(subprocess.run(argv, env=ENVIRONMENT, capture_output=True).stdout)

        def is_right(answer: Any) -> bool:
            return [(each["rule"], each["line"]) for each in answer["findings"]] == [("unknown-argument", 4)]

        def forget() -> None:
            shutil.rmtree(site.root / "host/var", ignore_errors=True)

        count = FORMULAS * len(FILES) + 2
        report.at_most(f"check of {count} files, first time", "s", median_seconds(check, is_right, RUNS, forget), 1)
        report.at_most(f"check of {count} files, again", "s", median_seconds(check, is_right, RUNS), 1)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
