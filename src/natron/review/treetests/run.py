"""Runs one minion's states and tests in a throwaway root, from outside it. Nothing of the trees is rendered here."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from natron.builtin.saltcheck.junit import Case
from natron.config import Config
from natron.config.places import locate
from natron.data.merge import deep_copy, merge_into
from natron.errors import UsageError
from natron.fileserver.backends import open_backends
from natron.fileserver.roots import pillar_tree
from natron.grains.static import static_grains
from natron.ports import FileClient
from natron.review.subject import Subject
from natron.review.treetests import proxy
from natron.review.treetests.namespaces import OWN
from natron.review.treetests.roots import Launch, Root
from natron.review.treetests.stages import Request
from natron.review.treetests.worker import FINISHED, PROXY, STARTED

_TREES, _MINION = f"{OWN}/trees", f"{OWN}/minion"
_RUN = "run"
_LAST_WORDS = 4000


def run(
    subject: Subject, root: Root, sls: list[str], tests: list[str], allowed: Sequence[proxy.Address] = ()
) -> list[Case]:
    opts = subject.opts
    with tempfile.TemporaryDirectory(prefix="natron-test-") as folder, contextlib.ExitStack() as stack:
        for name in ("trees", "scratch"):
            os.mkdir(f"{folder}/{name}", 0o700)
        states = _copied(subject.files or open_backends(opts), opts.saltenv, folder, "states")
        pillar = _copied(pillar_tree(opts), opts.pillarenv_for(opts.saltenv), folder, "pillar")
        shares = {_TREES: f"{folder}/trees"}
        inner = _settings(opts, file_roots=states, pillar_roots=pillar)
        if os.path.isdir(opts.paths.extensions):
            shares[inner.paths.extensions] = opts.paths.extensions
        refused: set[proxy.Address] = set()
        if allowed:
            shares[PROXY] = f"{folder}/proxy"
            refused = stack.enter_context(proxy.serving(shares[PROXY], allowed))
        request = Request(inner, _grains(subject), subject.pillar, sls, tests)
        launch = root.launch(shares, [os.getcwd(), opts.paths.config], f"{folder}/scratch")
        cases = list(_converse(launch, request, root.hint))
    why = "--allow-host does not name it, so it was not reached"
    return [*cases, *(Case(_RUN, "", f"{host}:{port}", "skipped", why) for host, port in sorted(refused))]


def _settings(opts: Config, **roots: dict[str, list[str]]) -> Config:
    """A masterless minion that has run nothing yet."""
    values = {**opts, **roots, "file_client": "local", "fileserver_backend": ["roots"], "grains": {}, "test": False}
    return Config(values, "minion", locate("minion", f"{_MINION}/config", {"root_dir": _MINION}))


def _grains(subject: Subject) -> dict[str, Any]:
    """What is laid over the root's own grains."""
    opts, grains = subject.opts, dict(subject.stored or {})
    if subject.stored is None:
        for layer in (*(values for _, values in static_grains(opts)), opts.grains or {}):
            grains = merge_into(grains, deep_copy(layer)) if opts.grains_deep_merge else grains | layer
    return grains | dict(subject.given)


def _copied(tree: FileClient, pinned: str | None, folder: str, kind: str) -> dict[str, list[str]]:
    """Copy what a tree serves, from whatever backends, and give its roots as they are named inside."""
    envs = [*tree.envs(), *([pinned] if pinned and tree.list_files(pinned) else [])]
    names = {saltenv: f"{kind}{number}" for number, saltenv in enumerate(dict.fromkeys(envs))}
    for saltenv, name in names.items():
        _copy_environment(tree, saltenv, f"{folder}/trees/{name}")
    return {saltenv: [f"{_TREES}/{name}"] for saltenv, name in names.items()}


def _copy_environment(tree: FileClient, saltenv: str, top: str) -> None:
    files, folders = tree.list_files(saltenv), tree.list_dirs(saltenv)
    served = {*files, *folders}
    # A link that leads out of the tree would dangle in the root, so what it leads to is copied in its place.
    links = {
        path: target
        for path, target in tree.list_symlinks(saltenv).items()
        if path not in served or os.path.normpath(os.path.join(os.path.dirname(path), target)) in served
    }
    behind_links = tuple(f"{path}/" for path in links)
    os.mkdir(top)
    for path in folders:
        if not f"{path}/".startswith(behind_links):
            os.makedirs(f"{top}/{path}", exist_ok=True)
    for path in files:
        if not f"{path}/".startswith(behind_links) and (local := tree.local_path(path, saltenv)):
            os.makedirs(os.path.dirname(f"{top}/{path}"), exist_ok=True)
            shutil.copy2(local, f"{top}/{path}")
    for path, target in links.items():
        if not path.startswith(behind_links):
            os.makedirs(os.path.dirname(f"{top}/{path}"), exist_ok=True)
            os.symlink(target, f"{top}/{path}")


def _converse(launch: Launch, request: Request, hint: str) -> Iterator[Case]:
    """The root lasts until its input is closed. It gets none of this command's own streams, and no terminal."""
    marks = []
    with tempfile.TemporaryFile() as errors:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(launch.command, env=launch.environment, start_new_session=True, **pipes) as process:
            assert process.stdin and process.stdout
            try:
                with contextlib.suppress(BrokenPipeError):
                    pickle.dump((request, os.getcwd()), process.stdin)
                    process.stdin.flush()
                for answer in map(_parsed, process.stdout):
                    if isinstance(answer, list):
                        yield Case(*answer)
                    else:
                        marks.append(answer)
            finally:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.close()
        errors.seek(max(errors.seek(0, os.SEEK_END) - _LAST_WORDS, 0))
        said = errors.read().decode(errors="replace").strip()
    if STARTED not in marks:
        raise UsageError(f"Cannot make a throwaway root, so nothing was applied\n{said}".strip(), hint=hint)
    if FINISHED not in marks:
        yield Case(_RUN, "", request.opts.id, "failed", f"The run was cut short\n{said}".strip())


def _parsed(line: bytes) -> Any:
    """An engine may print lines of its own, and a worker that is killed may leave half of one."""
    with contextlib.suppress(ValueError):
        return json.loads(line)
    return None
