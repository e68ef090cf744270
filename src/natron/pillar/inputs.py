"""What one render read, so that its result can be reused exactly while all of that stays the same."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from natron.config import Config
from natron.config.places import in_config_folder
from natron.errors import NatronError
from natron.fileserver.digests import Digests, hash_bytes
from natron.fileserver.roots import pillar_tree
from natron.ports import FileClient, FileEntry, Functions

_PURE_FUNCTIONS = (
    r"grains\.(get|item|items|ls|has_value|filter_by|equals)|pillar\.(get|fetch|item|raw|keys|ls|filter_by)"
    r"|config\.(get|option|merge)|match\.(?!data)\w+|log\.\w+|defaults\.(merge|update|deepcopy)"
    r"|slsutil\.(merge|merge_all|update|serialize|deserialize|boolstr)|hashutil\.(base64_\w+string|base64_b64\w+|\w+_digest)"
    r"|file\.(join|basename|dirname|normpath)|network\.(ip_in_subnet|calc_net|convert_cidr)"
)
_EVERY_GRAIN = "*"
_digests = Digests()


class Inputs:
    """`dict(vars(inputs))` is plain data, and `Inputs(**that)` restores it in another process."""

    def __init__(
        self,
        files: Iterable[Any] = (),
        grains: Mapping[str, str] | None = None,
        volatile: Iterable[str] = (),
        keyring: str = "",
    ) -> None:
        self.files = list(files)
        """Each question put to the pillar tree, as its method, arguments and the digest of its answer."""
        self.grains = dict(grains or {})
        self.volatile = list(volatile)
        """What the render used that can change unseen. With any, the result is never reused."""
        self.keyring = keyring

    @property
    def cacheable(self) -> bool:
        return not self.volatile

    def depends_on(self, unseen: str) -> None:
        if unseen not in self.volatile:
            self.volatile.append(unseen)

    def unchanged(self, opts: Config, grains: Mapping[str, Any]) -> bool:
        """Whether the same minion, environments and settings would give the same pillar now."""
        if self.volatile or any(_grain_digest(grains, key) != known for key, known in self.grains.items()):
            return False
        tree = pillar_tree(opts, _digests)
        try:
            same_files = all(_answer(tree, method, args) == known for method, args, known in self.files)
        except (OSError, NatronError):
            return False
        return same_files and self.keyring == _keyring_digest(opts)

    def watch_settings(self, opts: Config) -> None:
        self.keyring = _keyring_digest(opts)

    def watch_grains(self, grains: Mapping[str, Any]) -> Mapping[str, Any]:
        return _WatchedGrains(grains, self)

    def watch_functions(self, functions: Functions) -> Functions:
        return _WatchedFunctions(functions, self)

    def watch_files(self, tree: FileClient) -> FileClient:
        return _WatchedFiles(tree, self)


def digest(value: Any) -> str:
    return hash_bytes(ascii(value).encode())[:32]


def _grain_digest(grains: Mapping[str, Any], key: str) -> str:
    return digest(dict(grains) if key == _EVERY_GRAIN else [key in grains, grains.get(key)])


def _answer(tree: FileClient, method: str, args: list[str]) -> str:
    return digest(getattr(tree, method)(*args))


def _keyring_digest(opts: Config) -> str:
    folder = opts.gpg_keydir or in_config_folder(opts, "gpgkeys")
    try:
        return digest(sorted(os.listdir(os.path.join(folder, "private-keys-v1.d"))))
    except OSError:
        return ""


class _WatchedGrains(Mapping[str, Any]):
    def __init__(self, grains: Mapping[str, Any], inputs: Inputs) -> None:
        self._grains = grains
        self._read = inputs.grains

    def __getitem__(self, key: str) -> Any:
        self._note(key if isinstance(key, str) else _EVERY_GRAIN)
        return self._grains[key]

    def __iter__(self) -> Iterator[str]:
        self._note(_EVERY_GRAIN)
        return iter(self._grains)

    def __len__(self) -> int:
        self._note(_EVERY_GRAIN)
        return len(self._grains)

    def _note(self, key: str) -> None:
        if key not in self._read:
            self._read[key] = _grain_digest(self._grains, key)


class _WatchedFunctions(Mapping[str, Callable[..., Any]]):
    def __init__(self, functions: Functions, inputs: Inputs) -> None:
        self._functions = functions
        self._inputs = inputs

    def __getitem__(self, name: str) -> Callable[..., Any]:
        bound: Any = self._functions[name]
        built_in = bound.func.implementation.__module__.startswith("natron.builtin.")
        if not (built_in and re.fullmatch(_PURE_FUNCTIONS, name)):
            self._inputs.depends_on(f"the function {name}")
        return bound

    def __contains__(self, name: object) -> bool:
        return name in self._functions

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __bool__(self) -> bool:
        return True


class _WatchedFiles:
    """Notes each answer before the render acts on it, so that a change during the render shows as a change."""

    def __init__(self, tree: FileClient, inputs: Inputs) -> None:
        self._tree = tree
        self._inputs = inputs
        self._asked: set[tuple[str, ...]] = set()

    def envs(self) -> list[str]:
        return self._ask("envs")

    def entry(self, path: str, saltenv: str) -> FileEntry | None:
        return self._ask("entry", path, saltenv)

    def local_path(self, path: str, saltenv: str) -> str | None:
        if ("entry", path, saltenv) not in self._asked:
            self.entry(path, saltenv)
        return self._ask("local_path", path, saltenv)

    def prefetch(self, paths: Iterable[str], saltenv: str) -> None:
        """A pillar tree is local."""

    def list_files(self, saltenv: str, prefix: str = "") -> list[str]:
        return self._ask("list_files", saltenv, prefix)

    def list_dirs(self, saltenv: str, prefix: str = "") -> list[str]:
        return self._ask("list_dirs", saltenv, prefix)

    def list_symlinks(self, saltenv: str, prefix: str = "") -> dict[str, str]:
        return self._ask("list_symlinks", saltenv, prefix)

    def _ask(self, method: str, *args: str) -> Any:
        answer = getattr(self._tree, method)(*args)
        if (method, *args) not in self._asked:
            self._asked.add((method, *args))
            self._inputs.files.append([method, list(args), digest(answer)])
        return answer
