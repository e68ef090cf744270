"""Random file states on random trees: dry runs, second runs, undo, and kills."""

import itertools
import json
import os
import signal
import sys
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from natron.testing import Sandbox
from tests.support.trees import picture

EXAMPLES = int(os.environ.get("NATRON_EXAMPLES", "60"))
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # On a disk, most of the time goes on fsync.
names = st.sampled_from(["a", "b", "é c"])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
contents = st.sampled_from([b"", b"one\n", b"one\ntwo", b"\xef\xbb\xbfone\r\ntwo\r\n", b"\xff\0\xfe", b"k=1\n" * 3000])
owners = st.sampled_from([os.geteuid(), 1 if os.geteuid() == 0 else os.geteuid()])
entries = st.one_of(
    st.tuples(st.just("file"), contents, st.sampled_from([0o644, 0o600, 0o4755]), owners),
    st.tuples(st.just("dir"), st.none(), st.sampled_from([0o755, 0o700, 0o2775]), owners),
    st.tuples(st.just("link"), st.just("nowhere"), st.none(), owners),
)
linking_entries = entries | st.tuples(st.just("link"), names, st.none(), owners)
trees = st.dictionaries(paths, entries, max_size=7)
linked_trees = st.dictionaries(paths, linking_entries, max_size=7)


def state(function, required=None, **optional):
    arguments = {
        key: value if isinstance(value, st.SearchStrategy) else st.just(value) for key, value in optional.items()
    }
    fixed = {key: st.just(value) for key, value in (required or {}).items()}
    return st.tuples(st.just(function), st.fixed_dictionaries(fixed, optional=arguments))


modes = st.sampled_from(["0640", "0755"])
declarations = st.one_of(
    state("file.managed", {"contents": "one\nthree"}, makedirs=True, mode=modes, user=owners),
    state("file.managed", {"source": "salt://tree/a", "makedirs": True}, mode=modes),
    state("file.directory", {"makedirs": True}, mode="0750", user=owners, clean=True, force=True),
    state("file.directory", {"recurse": ["mode", "user"], "dir_mode": "0711", "file_mode": "0604"}, user=owners),
    state("file.recurse", {"source": "salt://tree"}, clean=True, file_mode=modes),
    state("file.symlink", {"target": "elsewhere"}, force=True, makedirs=True),
    state("file.absent"),
    state("file.append", {"text": "three"}, makedirs=True),
    state("file.replace", {"pattern": "^one", "repl": "uno"}, backup=False),
    state("file.blockreplace", {"content": "x", "append_if_not_found": True, "backup": False}),
    state("file.serialize", {"dataset": {"k": [1]}, "serializer": "json"}, makedirs=True),
)
moves = st.tuples(
    st.sampled_from(["file.copy", "file.rename"]),
    st.fixed_dictionaries({"source": paths.map("@WORK@/{}".format), "force": st.booleans(), "makedirs": st.just(True)}),
)
runs = st.lists(st.tuples(paths, declarations), min_size=1, max_size=5)
wild_runs = st.lists(st.tuples(paths, declarations | moves), min_size=1, max_size=6)
separate_runs = st.dictionaries(names, st.tuples(st.none() | paths, declarations), min_size=1).map(
    lambda chosen: [(f"{top}/{rest}" if rest else top, each) for top, (rest, each) in chosen.items()]
)


class Host:
    def __init__(self, tree, run):
        self._folder = tempfile.TemporaryDirectory(dir=IN_MEMORY)
        self.sandbox = Sandbox(Path(self._folder.name).resolve())
        self.sandbox.write("states/tree/a", b"served\n")
        self.sandbox.write("states/tree/b/a", b"\0served")
        for name, entry in sorted(tree.items()):
            self._plant(self.sandbox.work / name, *entry)
        high = {
            f"s{number}": {function: [{"name": f"@WORK@/{path}"}, *({key: value} for key, value in arguments.items())]}
            for number, (path, (function, arguments)) in enumerate(run)
        }
        self.sandbox.write("states/run.sls", f"#!yaml\n{json.dumps(high)}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._folder.cleanup()

    def _plant(self, path, kind, content, mode, owner):
        if any(parent.is_symlink() or parent.is_file() for parent in path.parents):
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "link":
            path.symlink_to(content)
        elif kind == "dir":
            path.mkdir()
        else:
            path.write_bytes(content)
        os.lchown(path, owner, -1)
        if mode:
            path.chmod(mode)

    def look(self):
        return picture(self.sandbox.work)

    def apply(self, **options):
        return {each["__id__"]: each for each in self.sandbox.call("state.apply", "run", **options).values()}

    def undo(self):
        answer = self.sandbox.call("journal.undo", "last")
        assert all(step["outcome"] == "done" for step in answer["steps"]), answer
        return answer


def as_files_see_it(files, root):
    """The tree through the engine's eyes, which in a dry run see what it would leave."""
    return {
        path: (entry.kind, entry.mode, entry.uid, entry.target, entry.kind == "file" and files.read_bytes(path))
        for path, entry in files.walk(str(root))
    }


@settings(max_examples=EXAMPLES)
@given(trees, runs)
def test_a_dry_run_predicts_what_apply_does(tree, run):
    with Host(tree, run) as host:
        before, foreseen, work = host.look(), [], host.sandbox.work
        ctx = host.sandbox.context()
        ctx.on_progress = lambda kind, data: foreseen.append(as_files_see_it(ctx.files, work))
        dry = {each["__id__"]: each for each in ctx.call("state.apply", "run", test=True).values()}
        assert host.look() == before
        for name, result in host.apply().items():
            if result["result"] is False:
                # What is missing might yet come from a package or a command, so a dry run may only warn of it.
                assert dry[name]["result"] is not True, (dry[name], result)
                return
            assert dry[name]["result"] is (None if result["changes"] else True), (dry[name], result)
        assert as_files_see_it(ctx.files, work) == foreseen[-1]


@settings(max_examples=EXAMPLES)
@given(trees, separate_runs)
def test_a_second_apply_changes_nothing(tree, run):
    with Host(tree, run) as host:
        first, after = host.apply(), host.look()
        second = host.apply()
        assert host.look() == after
        for name, result in first.items():
            assert second[name]["result"] is result["result"]
            assert not (result["result"] and second[name]["changes"])


@settings(max_examples=EXAMPLES)
@given(linked_trees, wild_runs)
def test_undo_restores_the_tree_byte_for_byte_and_can_itself_be_undone(tree, run):
    with Host(tree, run) as host:
        before = host.look()
        host.apply()
        after = host.look()
        host.undo()
        assert host.look() == before
        if after != before:
            assert host.sandbox.call("journal.undo", host.sandbox.call("journal.runs")[0]["jid"])["status"] == "undone"
            assert host.look() == after


@settings(max_examples=EXAMPLES // 2)
@given(trees, wild_runs)
def test_a_plan_names_every_path_and_does_what_a_plain_run_does(tree, run):
    with Host(tree, run) as twin, Host(tree, run) as host:
        before, plan = host.look(), host.sandbox.call("state.plan", "run", save=True)
        if all(result["result"] for result in twin.apply().values()):
            outcome = host.sandbox.run("state.apply_plan", plan["plan"])
            assert outcome.retcode == 0, outcome.value
            after = host.look()
            assert after == twin.look()
            shown = str([state["paths"] for state in plan["states"]])
            assert all(f"/work/{path}" in shown for path in before | after if before.get(path) != after.get(path))


_WRITING = {"write", "flush", "open", "rename", "unlink", "mkdir", "rmdir", "symlink", "link"}
_WRITING |= {"chmod", "chown", "fchmod", "fchown", "utime"}


def killed_at(point, work):
    """Do `work` in a child that gets SIGKILL at its nth call that may write. False if it ended first."""
    if (child := os.fork()) == 0:
        calls = itertools.count()

        def watch(frame, event, called):
            is_ours = event == "c_call" and called.__name__ in _WRITING
            is_ours = is_ours and any(part in frame.f_code.co_filename for part in ("journal/", "/files", "shutil"))
            if is_ours and next(calls) == point:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(watch)
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def assert_whole(now, before, after):
    for path, (_, _, _, content) in now.items():
        if content is not None and ".natron-" not in path:
            assert content in [each[path][3] for each in (before, after) if path in each], path


@settings(max_examples=EXAMPLES // 4)
@given(trees, separate_runs, st.integers(0, 25), st.integers(0, 25))
def test_a_kill_leaves_each_file_whole_and_undoable(tree, run, point, point_in_undo):
    with Host(tree, run) as twin, Host(tree, run) as host:
        before, _, after = twin.look(), twin.apply(), twin.look()
        killed_at(point, host.apply)
        assert_whole(host.look(), before, after)
        killed_at(point_in_undo, host.undo)
        assert_whole(host.look(), before, after)
        host.undo()
        assert host.look() == before


TREE = {"a/a": ("file", b"old", 0o600, os.geteuid()), "a/b/b": ("file", b"gone", 0o644, os.geteuid())}
TREE |= {"b": ("file", b"in the way", 0o644, os.geteuid())}
RUN = [
    ("a", ("file.recurse", {"source": "salt://tree", "clean": True, "file_mode": "0640"})),
    ("b", ("file.directory", {"force": True, "mode": "0750"})),
    ("é c", ("file.symlink", {"target": "a"})),
]


def test_a_run_killed_at_every_point_in_turn_is_undone():
    with Host(TREE, RUN) as host:
        before, _, after, _ = host.look(), host.apply(), host.look(), host.undo()
        for point in itertools.count():
            was_killed = killed_at(point, host.apply)
            assert_whole(host.look(), before, after)
            host.undo()
            assert host.look() == before, point
            if not was_killed:
                break
        assert point > 20


def test_an_undo_killed_at_every_point_in_turn_is_finished_by_the_next():
    with Host(TREE, RUN) as host:
        before = host.look()
        for point in itertools.count():
            _, after = host.apply(), host.look()
            was_killed = killed_at(point, host.undo)
            assert_whole(host.look(), before, after)
            host.undo()
            assert host.look() == before, point
            if not was_killed:
                break
        assert point > 20
