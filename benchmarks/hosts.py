"""A run that changes nothing: 100 package, 20 user and 200 file states, beside Salt.

It needs root, since both tools work in one throwaway Debian root:

    python benchmarks/hosts.py --salt BIN
"""

from __future__ import annotations

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from harness import Report, median_seconds, parser

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.chroot import DebianRoot

PACKAGES, USERS, FILES = 100, 20, 200
SLS = """
    {% for name in pillar.packages %}
    package-{{ name }}:
      pkg.installed:
        - name: {{ name }}
    {% endfor %}

    {% for number in range(pillar.users) %}
    user{{ number }}:
      user.present:
        - shell: /bin/bash
        - fullname: User {{ number }}
        - groups: [users]
    {% endfor %}

    {% for number in range(pillar.files) %}
    /srv/app/{{ number }}.conf:
      file.managed:
        - source: salt://files/{{ number }}.conf
        - user: user{{ number % pillar.users }}
        - mode: '0640'
        - makedirs: True
        {%- if number is odd %}
        - template: jinja
        {%- endif %}
    {% endfor %}
"""


def write_tree(root: DebianRoot) -> None:
    packages = root.sh(r"dpkg-query -W -f '${Package}\n'").split()[:PACKAGES]
    root.write("/bench/pillar/top.sls", "base: {'*': [site]}")
    root.write("/bench/pillar/site.sls", json.dumps({"packages": packages, "users": USERS, "files": FILES}))
    root.write("/bench/states/site.sls", SLS)
    for number in range(FILES):
        root.write(f"/bench/states/files/{number}.conf", f"number = {number}\nhost = {{{{ grains.id }}}}\n")


def apply(root: DebianRoot, tool: str) -> Any:
    # The programs are mounted read-only, so the bytecode that an installation would have goes elsewhere.
    call = f"PYTHONPYCACHEPREFIX=/bench/bytecode /bench/{tool}/bin/salt-call -c /bench/{tool} --out=json"
    return json.loads(root.sh(f"{call} state.apply site"))["local"]


def is_settled(results: Any) -> bool:
    quiet = [result for result in results.values() if result["result"] is True and not result["changes"]]
    return len(quiet) == PACKAGES + USERS + FILES


def main() -> int:
    arguments = parser(__doc__, salt=True)
    arguments.add_argument("--runs", type=int, default=5)
    options = arguments.parse_args()
    salt = options.salt.absolute()
    with DebianRoot(folders=[salt.parent]) as root:
        write_tree(root)
        for tool in ("natron", "salt"):
            settings = {"id": "bench", "root_dir": f"/bench/{tool}", "file_client": "local"}
            roots = {"file_roots": {"base": ["/bench/states"]}, "pillar_roots": {"base": ["/bench/pillar"]}}
            root.write(f"/bench/{tool}/minion", json.dumps(settings | roots | {"enable_fqdns_grains": False}))
        root.sh(f"ln -s {salt} /bench/salt/bin; {root.python} -m natron link /bench/natron/bin")
        apply(root, "natron")
        ours, peer = (
            median_seconds(partial(apply, root, tool), is_settled, options.runs) for tool in ("natron", "salt")
        )
    report = Report()
    report.ratio("No change: 100 packages, 20 users, 200 files", "s", ours=ours, peer=peer, goal=6)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
