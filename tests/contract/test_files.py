import hashlib

import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

FRESH = """
rm -rf /srv/t /sandbox/states/site; mkdir -p /srv/t/d/sub /srv/t/d/empty /sandbox/states/site/conf; cd /srv/t
echo one > f; echo two > g; echo a > d/a; echo b > d/sub/b; ln -s d l
echo '{{ 1 + 1 }}' > /sandbox/states/site/conf/a; ln -s conf/a /sandbox/states/site/link
"""
TREE = "cd /srv/t; find . -printf '%p %y %m %u %l\\n' | sort; find . -type f | sort | xargs -r md5sum"
PACK = "mkdir -p /tmp/p/app; echo {0} > /tmp/p/app/run; tar -czf /sandbox/states/app-{0}.tgz -C /tmp/p app"
ANSWERS = f"""{DebianRoot.python} -c 'import socket; socket.create_connection(("127.0.0.1", 8099))' 2>/dev/null"""
SERVE = f"""
echo v1 > /tmp/tool
{ANSWERS} || ({DebianRoot.python} -m http.server -b 127.0.0.1 -d /tmp 8099 >/dev/null 2>&1 &)
for _ in $(seq 200); do {ANSWERS} && break; sleep 0.05; done
"""
URL, CACHED = "http://127.0.0.1:8099/tool", "find /sandbox/var -name '*-tool' -exec cat {} +"
V1 = hashlib.sha256(b"v1\n").hexdigest()


def on_tree(function, name, arguments=None, then="", label="", shown_by=TREE, **how):
    return Example(function, f"/srv/t/{name}", arguments or {}, FRESH + then, shown_by, label=label, **how)


EXAMPLES = [
    on_tree("file.managed", "n/f", {"contents": "x", "makedirs": True, "mode": 640}, label="new"),
    on_tree("file.managed", "f", {"source": "salt://site/conf/a", "template": "jinja"}, label="content"),
    on_tree("file.managed", "f", {"user": "daemon", "mode": 600}, label="access"),
    on_tree("file.recurse", "d", {"source": "salt://site", "clean": True, "keep_symlinks": True}, "touch d/conf"),
    on_tree("file.directory", "d", {"clean": True, "exclude_pat": "a"}, label="clean", unwatched=True),
    on_tree("file.directory", "d", {"user": "daemon", "mode": 750, "recurse": ["user", "mode"]}, label="recurse"),
    on_tree("file.directory", "f", {"force": True, "backupname": "g"}, label="backup"),
    on_tree("file.symlink", "l", {"target": "f"}, label="repoint"),
    on_tree("file.symlink", "d", {"target": "f", "force": True, "backupname": "g"}, label="backup"),
    on_tree("file.hardlink", "g", {"target": "/srv/t/f", "force": True}),
    on_tree("file.copy", "n", {"source": "/srv/t/d"}),
    on_tree("file.copy", "g", {"source": "/srv/t/f", "force": True}, label="force"),
    on_tree("file.rename", "g", {"source": "/srv/t/d", "force": True}),
    on_tree("file.absent", "d"),
    on_tree("file.touch", "n", {"mtime": 5}),
    on_tree("file.touch", "f", {}, "touch -d 2001-01-01 f", "refresh", "stat -c %Y /srv/t/f", repeats=True),
    on_tree("file.symlink", "f", {"target": "g", "backupname": "f.bak"}, label="unforced"),
    on_tree("file.mknod", "n", {"ntype": "p"}),
    on_tree("file.tidied", "d", {"matches": ["a", "empty"], "rmdirs": True}),
    on_tree("file.pruned", "d", {"ignore_errors": True}),
    on_tree("file.retention_schedule", "d", {"retain": {"most_recent": 1}}, "touch -d 2001-01-01 d/a d/sub"),
    on_tree("file.exists", "f", idle=True),
    on_tree("file.missing", "n", idle=True),
    Example("file.accumulated", "lines", {"filename": "/srv/t/f", "text": "x", "require_in": ["watch"]}, idle=True),
    Example("file.cached", URL, {"source_hash": V1}, SERVE, CACHED),
    Example("file.cached", URL, {"skip_verify": True}, SERVE, CACHED, label="unverified"),
    on_tree("archive.extracted", "n", {"source": "salt://app-1.tgz", "user": "daemon"}, PACK.format(1)),
    on_tree("archive.extracted", "d", {"source": "salt://app-2.tgz", "clean_parent": True}, PACK.format(2), "clean"),
]
NOT_CACHED = Example("file.not_cached", URL, shown_by=CACHED)
EXAMPLES.append(NOT_CACHED)


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    if example is NOT_CACHED:
        root.sh(SERVE)
        root.call("cp.cache_file", URL)
    check_contract(root, example)
