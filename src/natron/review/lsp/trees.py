"""The state and pillar trees as the editor has them, with its unsaved files in place of those on the disk."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from natron.config import Config
from natron.errors import NatronError
from natron.fileserver.backends import open_backends
from natron.fileserver.roots import ANY_ENV, Folders, Roots, Tree, pillar_tree
from natron.fileserver.urls import sls_names
from natron.review.subject import Subject
from natron.sdk.arguments import as_list


class Root(NamedTuple):
    is_pillar: bool
    saltenv: str
    folder: str


class TreeFile(NamedTuple):
    """A file by its path below a root."""

    root: Root
    path: str

    @property
    def local(self) -> str:
        return f"{self.root.folder}/{self.path}"

    @property
    def sls(self) -> str | None:
        return next(iter(sls_names([self.path])), None)


class Trees:
    """Each root gets a twin that goes before it, in the private folder `scratch`, and holds its unsaved files."""

    def __init__(self, subjects: Sequence[Subject], scratch: str) -> None:
        self._twins, self._opts = f"{scratch}/unsaved", subjects[0].opts
        (subjects[0].files or open_backends(self._opts)).envs()  # Git remotes are fetched once, and not at each key.
        self.roots = [*self._roots(False, self._opts.file_roots), *self._roots(True, self._opts.pillar_roots)]
        self._settings = {"file_roots": self._with_twins(False), "pillar_roots": self._with_twins(True)}
        # The compiled form of each half-written template would fill the minion's own cache.
        paths = self._opts.paths._replace(cache=f"{scratch}/cache")
        # A minion would fetch its git pillar for each check, where a master reads what it has.
        has_git = any(isinstance(each, dict) and "git" in each for each in as_list(self._opts.ext_pillar))
        role = "master" if has_git else self._opts.role
        self._subjects = [
            each._replace(opts=Config(each.opts | self._settings, role, paths), master=None) for each in subjects
        ]
        self.top_file = (self._opts.state_top or "top.sls").removeprefix("salt://")

    def subjects(self) -> list[Subject]:
        files = self.tree(is_pillar=False)
        return [each._replace(files=files) for each in self._subjects]

    def tree(self, *, is_pillar: bool) -> Tree:
        opts = self._opts.copy(**self._settings)
        return pillar_tree(opts) if is_pillar else open_backends(opts, fetch=False)

    def locate(self, path: str) -> TreeFile | None:
        """Where a file lies in the trees. The innermost root counts, as the pillar may be inside the state tree."""
        for resolve in (os.path.abspath, os.path.realpath):
            for root in sorted(self.roots, key=lambda root: -len(root.folder)):
                if (resolved := Path(resolve(path))).is_relative_to(folder := resolve(root.folder)):
                    return TreeFile(root, str(resolved.relative_to(folder)))
        for target, link in self._links.items():
            if (real := Path(os.path.realpath(path))).is_relative_to(target):
                return link._replace(path=f"{link.path}/{real.relative_to(target)}")
        return None

    def edit(self, file: TreeFile, text: str | None) -> None:
        """Lay a text over a file, or with None take that away."""
        twin, content = Path(self._twins + file.local), None if text is None else text.encode(errors="replace")
        with contextlib.suppress(OSError):
            # A saved file is read in its own place, which is the one that `tplpath` should give.
            content = None if Path(file.local).read_bytes() == content else content
        if content is None:
            twin.unlink(missing_ok=True)
        else:
            twin.parent.mkdir(parents=True, exist_ok=True)
            (draft := Path(f"{self._twins}.new")).write_bytes(content)
            draft.replace(twin)

    def text(self, file: TreeFile) -> str:
        for path in (self._twins + file.local, file.local):
            with contextlib.suppress(OSError):
                return Path(path).read_text("utf-8-sig", "replace")
        return ""

    def on_disk(self, path: str) -> str:
        """The real file that a report's name stands for."""
        return os.path.abspath(path).removeprefix(self._twins)

    def find(self, path: str, near: Root) -> str | None:
        """The file that a path names in the tree of `near`, preferably in its environment."""
        tree = self.tree(is_pillar=near.is_pillar)
        with contextlib.suppress(NatronError):
            for saltenv in (near.saltenv, *tree.envs()):
                if found := tree.local_path(path, saltenv):
                    return self.on_disk(found)
        return None

    @cached_property
    def _links(self) -> dict[str, TreeFile]:
        """Linked folders, by their targets. A formula is often linked into a tree, and opened in its own place."""
        folders = (TreeFile(r, path) for r in self.roots for path in Roots({"base": [r.folder]}).list_dirs("base"))
        return {os.path.realpath(each.local): each for each in folders if os.path.islink(each.local)}

    def _roots(self, is_pillar: bool, roots: Mapping[str, Any]) -> Iterator[Root]:
        folders = Folders(roots)
        chosen = ["base", (is_pillar and self._opts.pillarenv) or self._opts.saltenv or "base"]
        for saltenv in dict.fromkeys([*folders.envs(), *(chosen if ANY_ENV in roots else ())]):
            yield from (Root(is_pillar, saltenv, mount.folder) for mount in folders.mounts(saltenv))

    def _with_twins(self, is_pillar: bool) -> dict[str, list[str]]:
        roots: dict[str, list[str]] = {}
        for root in self.roots:
            if root.is_pillar == is_pillar:
                roots.setdefault(root.saltenv, []).extend([self._twins + root.folder, root.folder])
        return roots
