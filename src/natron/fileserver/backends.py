"""The tree that `fileserver_backend` describes."""

from __future__ import annotations

from collections.abc import Sequence

from natron.config import Config
from natron.errors import ConfigError
from natron.fileserver.digests import Digests
from natron.fileserver.roots import Backend, Folders, Rules, Tree

_SPELLINGS = {"roots": "roots", "git": "gitfs", "gitfs": "gitfs", "minion": "minionfs", "minionfs": "minionfs"}


def backend_names(opts: Config, only: Sequence[str] | None = None) -> list[str]:
    """The configured backends, in order. `only` selects among them, and `-name` leaves one out."""
    configured = opts.fileserver_backend
    names = [_canonical(name) for name in ([configured] if isinstance(configured, str) else configured)]
    left_out = [_canonical(name[1:]) for name in only or () if name.startswith("-")]
    chosen = [_canonical(name) for name in only or () if not name.startswith("-")]
    return [name for name in names if name not in left_out and (not chosen or name in chosen)]


def open_backends(
    opts: Config, only: Sequence[str] | None = None, *, digests: Digests | None = None, fetch: bool | None = None
) -> Tree:
    """The served tree. With `fetch`, the default where no master keeps them fresh, git remotes are fetched on use."""
    backends: list[Backend] = []
    for name in backend_names(opts, only):
        if name == "roots":
            backends.append(Folders(opts.file_roots))
        elif name == "gitfs":
            from natron.fileserver.gitfs import GitBackend

            backends.append(GitBackend(opts, fetch=opts.role != "master" if fetch is None else fetch))
        else:
            from natron.fileserver.uploads import UploadsBackend

            backends.append(UploadsBackend(opts))
    return Tree(backends, Rules.from_opts(opts, serving=opts.role == "master"), digests)


def _canonical(name: str) -> str:
    if name not in _SPELLINGS:
        raise ConfigError(f"The file server backend '{name}' is not available", hint="Use roots, gitfs or minionfs")
    return _SPELLINGS[name]
