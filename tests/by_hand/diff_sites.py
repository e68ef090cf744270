"""Compare `natron diff` over the last 20 commits of public sites with the difference between Salt's compiled states.

    python -m tests.by_hand.diff_sites --salt BIN --kit DIR --sources DIR --list FILE --keep DIR [--salt-only] SITE...

The kit's `compare_sites.py` describes the list and the sources, and runs Salt with no network and a read-only disk,
which needs root. Salt compiles every SLS of a commit once, and renders its managed templates. `--keep` holds the
results for later runs. Most sites keep their pillar private, so no highstate compiles. Each SLS is therefore given to a
minion of its own.

A state or template that differs for Salt must be named by the diff, unless the diff says that its minion may change
behind a gap. A state that the diff names must differ for Salt.
"""

import argparse
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

COMMITS = 20
UNSEEN = ("order", "__sls__", "__sls_included_from__", "__prereq__", "__prerequiring__", "prerequired")


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True, text=True).stdout.split()


def compiled_by_salt(kit, site, args):
    kept = args.keep / f"{site.repo.replace('/', '+')}-{site.commit}.json"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as temp:
            work = Path(temp).resolve()
            names = kit.prepare(site, args.sources, work)
            kept.write_text(json.dumps(kit.observe(args.salt, work, names, reuse=True, templates=True)))
    return json.loads(kept.read_text())


def states_of(low):
    """By module and ID, in the order that Salt lists them."""
    found = {}
    for chunk in low:
        found.setdefault((chunk["state"], chunk["__id__"]), []).append({k: chunk[k] for k in chunk.keys() - UNSEEN})
    return found


def judge(kit, name, old, new, report):
    """Yields a verdict and its subject for each thing about one SLS that differs on either side."""
    minion = f"{name}.example.com"
    changes = [each for each in report["changes"] if minion in each["minions"]]
    gaps = [each for each in report["gaps"] if minion in each["minions"]]
    named = {(each["function"].partition(".")[0], each["state"]) for each in changes if each["kind"] == "state"}
    kinds = {each["kind"] for each in changes}
    unnamed = "behind a gap" if minion in report["unsure"] else "MISSED"
    before, after = (side.get(name, ["There is no such SLS"]) for side in (old, new))
    if not (kit.compiled(before) and kit.compiled(after)):
        if kit.compiled(before) != kit.compiled(after):
            yield "named" if changes else unnamed, "whether it compiles"
        return
    if isinstance(before, dict) or isinstance(after, dict):
        if kit.normalised(before) != kit.normalised(after):
            yield "named" if changes else unnamed, "its high data"
        return
    before, after = states_of(before), states_of(after)
    differing = {key for key in before | after if before.get(key) != after.get(key)}
    # New `contents` are shown as the diff of the file.
    rewritten = {("file", each["state"]) for each in changes if each["kind"] == "file"}
    yield from (("named" if key in named | rewritten else unnamed, key) for key in differing)
    if [key for key in before if key in after] != [key for key in after if key in before]:
        yield "named" if "order" in kinds else unnamed, "the order"
    # Salt lists a requisite such as require_in only where it is written, and the diff also at its target.
    inverse = json.dumps([side.get(key) for key in differing for side in (before, after)])
    for key in named - differing:
        yield "behind a gap" if gaps else "target of a requisite" if '_in":' in inverse else "EXTRA", key
    files = {each["name"] for each in changes if each["kind"] == "file"}
    for chunk in (chunk for key in before.keys() & after.keys() for chunk in after[key]):
        case = f"{name} {chunk.get('source')}"
        if kit.compiled(old.get(case)) and kit.compiled(new.get(case)) and old[case] != new[case]:
            yield "named" if chunk["name"] in files else unnamed, chunk["name"]


def compare(kit, site, args):
    home = args.sources / site.repo.replace("/", "+") / "repo"
    commits = git(home, "rev-list", "--first-parent", "--reverse", f"-n{COMMITS + 1}", site.commit)
    results = [compiled_by_salt(kit, replace(site, commit=commit), args) for commit in commits]
    counts = Counter()
    if args.salt_only:
        return counts
    names = sorted({name for result in results for name in result if " salt://" not in name})
    with tempfile.TemporaryDirectory() as temp:
        work = Path(temp).resolve()
        kit.prepare(site, args.sources, work)
        grains = kit.salt_call(args.salt, work, "grains.items")
        git(work, "clone", "--quiet", "--shared", "--no-checkout", home, "clone")
        shutil.move(work / "clone/.git", work / "tree/.git")
        fleet = {f"{name}.example.com": grains | {"id": f"{name}.example.com"} for name in names}
        kit.write(work / "fleet.json", json.dumps(fleet))
        kit.write(work / "tops/top.sls", "base: {'*': ['{{ grains.id.removesuffix('.example.com') }}']}")
        config = json.loads((work / "conf/minion").read_text())
        config["file_roots"]["base"].insert(0, str(work / "tops"))
        kit.write(work / "conf/minion", json.dumps(config))
        for (old, new), sides in zip(pairwise(commits), pairwise(results), strict=True):
            words = ["diff", old, new, "-c", work / "conf", "--grains", work / "fleet.json", "--out=json"]
            done = subprocess.run([sys.executable, "-m", "natron", *words], capture_output=True, text=True, check=False)
            if not done.stdout:
                sys.exit(f"{site.repo} {new[:10]}: {done.stderr}")
            report = json.loads(done.stdout)
            for name in names:
                for verdict, subject in judge(kit, name, *sides, report):
                    counts[verdict] += 1
                    if verdict != "named":
                        print(f"  {verdict}: {new[:10]} {name}: {subject}")
    print(f"{site.repo}: {len(names)} SLS, {len(commits) - 1} commits: {dict(counts)}")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option in ("--salt", "--kit", "--sources", "--list", "--keep"):
        parser.add_argument(option, type=lambda text: Path(text).absolute(), required=True)
    parser.add_argument("--salt-only", action="store_true", help="only fill the folder of --keep")
    parser.add_argument("sites", nargs="+", metavar="SITE", help="OWNER/NAME")
    args = parser.parse_args()
    spec = importlib.util.spec_from_file_location("compare_sites", args.kit / "compare_sites.py")
    kit = sys.modules["compare_sites"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(kit)
    args.keep.mkdir(parents=True, exist_ok=True)
    sites = {site.repo: site for site in kit.read_list(args.list)}
    counts = sum((compare(kit, sites[name], args) for name in args.sites), Counter())
    return int(bool(counts["MISSED"] or counts["EXTRA"]))


if __name__ == "__main__":
    sys.exit(main())
