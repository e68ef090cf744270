"""Applies one tree twice in a `DebianRoot`, with Natron or with Salt, and compares what the two leave."""

import difflib
import fnmatch
import json
import re
from typing import NamedTuple

IGNORED = (
    *("/agent*", "/tmp*", "/run/*", "/.*", "/var/cache/*", "/var/log/*", "/var/lib/apt/*", "/root/.cache*"),
    *("/var/lib/dpkg/*-old", "/etc/*-", "*/__pycache__*", "/etc/apt/sources.list.d/offer-*"),
)
"""The tools' own files, logs, caches, and the previous versions that Debian's tools keep."""
RANDOM = ("/etc/ssh/ssh_host_*", "*/ssl-cert-snakeoil.*", "/etc/ssl/certs/*.0", "*/machine-id")
"""Keys, ids and salted hashes, of which only the type, owner and mode are compared."""

# The root has namespaces of its own. These are the ways to the kernel that no namespace closes: mounts, swap, the
# clock, modules, reboots, device nodes and the kernel's log.
_WITHHELD = ("sys_admin", "sys_time", "sys_module", "sys_boot", "sys_rawio", "mknod", "syslog", "wake_alarm")
_CONFINED = f"setpriv --bounding-set -{',-'.join(_WITHHELD)}"
_LIST_FILES = r"""
import hashlib, json, os, stat, sys
from pathlib import Path

files = {}
for folder, folders, names in os.walk("/.changes"):
    for path in (Path(folder, name) for name in folders + names):
        status, content = path.lstat(), ""
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            data = path.read_bytes()
            is_shown = b"\0" not in data and not folder.startswith("/.changes/usr/") and len(data) < 1 << 20
            content = data.decode("latin-1") if is_shown else hashlib.sha256(data).hexdigest()
        access = f"{stat.filemode(status.st_mode)} {status.st_uid}:{status.st_gid}"
        files[str(path).removeprefix("/.changes")] = access, content
json.dump(files, sys.stdout)
"""


class Outcome(NamedTuple):
    first: dict
    second: dict
    files: dict[str, str]
    unsettled: list[str]
    """The paths that the second run left different."""
    proof: str

    def without(self, ignored=(), random=(), varying=None):
        """Leave out whole paths, the content of others, and by path a pattern for what no two runs have alike."""
        files = {}
        for path, described in self.files.items():
            if _matches(path, (*RANDOM, *random)):
                described = described.partition("\n")[0]
            elif varying and path in varying:
                described = re.sub(varying[path], "VARIES", described)
            if not _matches(path, (*IGNORED, *ignored)):
                files[path] = described
        return self._replace(files=files, unsettled=[path for path in self.unsettled if not _matches(path, ignored)])


def install_agent(root, salt, minion_id, states, pillars, **settings):
    """Set up a masterless minion in /agent: Salt from the bin folder `salt`, or else Natron."""
    settings |= {"id": minion_id, "root_dir": "/agent/var", "file_client": "local", "enable_fqdns_grains": False}
    settings |= {"file_roots": {"base": states}, "pillar_roots": {"base": pillars}}
    root.write("/agent/conf/minion", json.dumps(settings))
    root.write("/usr/sbin/runlevel", "#!/bin/sh\necho N 2\n", 0o755)  # Salt asks, and no init has booted.
    root.sh(f"ln -s {salt} /agent/bin" if salt else f"{root.python} -m natron link /agent/bin")


def apply_twice(root, sls, works):
    """With an empty `sls`, the highstate. `works` is a script that must succeed afterwards; its output is compared."""
    (first, files), (second, later) = ((_apply(root, sls), _files(root)) for _ in range(2))
    unsettled = sorted({path for path, _ in files.items() ^ later.items() if not path.endswith("@TIME")})
    return Outcome(first, second, files, unsettled, root.sh(f"({works}) 2>&1 || echo BROKEN"))


def _apply(root, sls):
    call = f"PATH=$PATH:/agent/bin {_CONFINED} salt-call -c /agent/conf --out=json -l quiet state.apply {sls}"
    printed = root.sh(f"{call} >/agent/results.json || test -s /agent/results.json; cat /agent/results.json")
    assert printed.startswith("{"), printed[:2000]
    results = json.loads(printed)["local"]
    assert isinstance(results, dict), results
    return results


def _files(root):
    """Each path that differs from the fresh root, with its type, mode, owner and content."""
    listed = json.loads(root.sh(f"{root.python} -", _LIST_FILES))
    return {
        re.sub(r"@[\d_:-]+$", "@TIME", path): "\n".join(described)
        for path, described in listed.items()
        if not _matches(path, IGNORED)
    }


def _matches(path, patterns):
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


def report(name, ours, theirs, departs=""):
    """Print how Natron's outcome compares with Salt's, and say whether it has no fault.

    `departs` is a pattern for the paths, and the lines of the outcome, where Natron departs from Salt on purpose.
    """
    found = list(_faults(ours, theirs, departs))
    print(f"{name}: {len(ours.first)} states, {len(ours.files)} paths, {len(found)} faults", *found, sep="\n")
    for path in sorted({path for path, _ in ours.files.items() ^ theirs.files.items() if _departs(path, departs)}):
        print(f"{path} differs on purpose")
    for run, results in (("first", theirs.first), ("second", theirs.second)):
        for key in _failing(results):
            print(f"Under Salt, in the {run} run, {key} failed: {results[key]['comment']}")
    for key in sorted(_changing(theirs.second)):
        print(f"Under {'both tools' if key in _changing(ours.second) else 'Salt'}, the second run changes {key}")
    for tool, outcome in (("Natron", ours), ("Salt", theirs)):
        if outcome.unsettled:
            print(f"Under {tool}, the second run rewrites {len(outcome.unsettled)} paths:", *outcome.unsettled[:8])
    return not found


def _faults(ours, theirs, departs):
    yield from (f"first run: {key} failed: {ours.first[key]['comment']}" for key in _failing(ours.first))
    for key in _failing(ours.second) - _failing(theirs.second):
        yield f"second run: {key} failed: {ours.second[key]['comment']}"
    for key in _changing(ours.second) - _changing(theirs.second):
        yield f"second run: {key} changed: {ours.second[key]['changes']}"
    yield from (f"second run: {path} changed" for path in ours.unsettled if path not in theirs.unsettled)
    if ours.proof.endswith("BROKEN"):
        yield f"the result does not work: {ours.proof}"
    mine, other = (each.files | {"(the outcome)": _outcome(each, departs)} for each in (ours, theirs))
    for path in sorted(mine.keys() | other.keys()):
        if mine.get(path) != other.get(path) and not _departs(path, departs):
            lines = (each.get(path, "missing").splitlines() for each in (other, mine))
            yield "\n".join([path, *list(difflib.unified_diff(*lines, "Salt", "Natron", n=1, lineterm=""))[:60]])


def _departs(text, pattern):
    return bool(pattern and re.search(pattern, text))


def _failing(results):
    return {key for key, result in results.items() if not result["result"]}


def _changing(results):
    return {key for key, result in results.items() if result["changes"]}


def _outcome(outcome, departs):
    """Each state's result, then what the check printed."""
    states = [f"{key}: {it['result']}, changed: {bool(it['changes'])}" for key, it in sorted(outcome.first.items())]
    lines = [*states, *outcome.proof.splitlines()]
    return "\n".join(line for line in lines if not _departs(line, departs))
