"""Make, list and unpack archives. `template` names an engine that renders the path arguments first."""

from __future__ import annotations

import glob
import os
import shlex
import zipfile
from typing import Any, NamedTuple

from natron.builtin.archive import reading
from natron.builtin.archive.layout import Layout
from natron.builtin.archive.reading import Archive, explaining_damage
from natron.fileserver.fetch import fetch_source, is_remote
from natron.fileserver.urls import without_password
from natron.host.access import UNCHANGED, Access
from natron.host.filesteps import make_folders, run_steps
from natron.host.lines import printable
from natron.host.temporaries import temporary_name
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Names, function
from natron.sdk.groups import DEFAULTS, argument_group


def _rendered(ctx: Context, text: str, template: str | None) -> str:
    return ctx.renderer.render_template(text, template, saltenv=ctx.saltenv) if template else text


def _path(ctx: Context, text: str, template: str | None) -> str:
    """A path that no program can take for an option."""
    text = _rendered(ctx, text, template)
    return f"./{text}" if text.startswith("-") else text


def _expanded(ctx: Context, sources: list[str] | None, template: str | None, cwd: str | None) -> list[str]:
    patterns = [_path(ctx, source, template) for source in sources or ()]
    return [path for pattern in patterns for path in sorted(glob.glob(pattern, root_dir=cwd)) or [pattern]]


def _output(ctx: Context, argv: list[str], runas: str | None, cwd: str | None = None) -> list[str]:
    return ctx.run(argv, user=runas, cwd=cwd, merge_stderr=True).check().stdout.splitlines()


def _trimmed(lines: list[str], trim_output: Any) -> list[str]:
    most = 100 if trim_output is True else int(trim_output or len(lines))
    return lines if len(lines) <= most else [*lines[:most], f"List trimmed after {most} files."]


def _forget(ctx: Context, name: str) -> None:
    if is_remote(name):
        from natron.fileserver.downloads import forget_download

        forget_download(ctx.opts, name)


@argument_group
class _Download(NamedTuple):
    """How an archive is fetched."""

    saltenv: str | None = None
    source_hash: str | None = None
    use_etag: bool = False

    def fetch(self, ctx: Context, name: str, kind: str) -> Archive:
        saltenv, checksum = self.saltenv or ctx.saltenv, self.source_hash
        path = fetch_source(ctx, name, saltenv, source_hash=checksum, skip_verify=not checksum, use_etag=self.use_etag)
        if path is None:
            raise CommandError(f"Archive {name} not found")
        return Archive(path, kind, ctx.host.shell, ctx.opts.paths.cache)


@function("archive.list", read_only=True)
def list_members(
    ctx: Context,
    name: str,
    archive_format: str | None = None,
    options: str | None = None,
    strip_components: int = 0,
    clean: bool = False,
    verbose: bool = False,
    download: _Download = DEFAULTS,
) -> list[str] | dict[str, list[str]]:
    """The paths in a tar, zip or rar archive at a path or URL; with `verbose`, by kind. `clean` drops the download.

    The compression is found from the content, so `options` is not needed.
    """
    archive = download.fetch(ctx, name, reading.archive_format(name, archive_format))
    with explaining_damage(without_password(name)):
        members = reading.strip_components(archive.members(), strip_components)
    if clean:
        _forget(ctx, name)
    found: dict[str, set[str]] = {"dirs": set(), "files": set(), "links": set()}
    implied: set[str] = set()
    for member in members:
        path = printable(member.path).rstrip("/")
        found[{"dir": "dirs", "link": "links"}.get(member.kind, "files")].add(path + "/" * (member.kind == "dir"))
        while path := path.rpartition("/")[0]:
            implied.add(f"{path}/")
    is_zip = reading.archive_format(name, archive_format) == "zip"
    found["dirs"] |= implied if is_zip else set()  # As in Salt, only a zip's list has the folders that it implies.
    if not verbose:
        return sorted(set().union(*found.values()))
    top = {
        f"top_level_{kind}": {path for path in paths if "/" not in path.rstrip("/")} for kind, paths in found.items()
    }
    top["top_level_dirs"] |= {path for path in implied if "/" not in path[:-1]}
    return {kind: sorted(paths) for kind, paths in (found | top).items()}


@function("archive.is_encrypted", read_only=True)
def is_encrypted(ctx: Context, name: str, clean: bool = False, download: _Download = DEFAULTS) -> bool:
    """Whether a zip archive needs a password."""
    with explaining_damage(without_password(name)):
        encrypted = download.fetch(ctx, name, "zip").is_encrypted()
    if clean:
        _forget(ctx, name)
    return encrypted


@function("archive.tar")
def tar(
    ctx: Context,
    options: str,
    tarfile: str,
    sources: Names | None = None,
    dest: str | None = None,
    cwd: str | None = None,
    template: str | None = None,
    runas: str | None = None,
) -> list[str]:
    """Run `tar`, and give its output. `sources` may be globs; `dest` is the folder to unpack in.

    Example: natron call archive.tar czf /tmp/etc.tar.gz /etc/hosts,/etc/fstab
    """
    if not options:
        raise ArgumentError("Tar options can not be empty")
    folder = ["-C", _path(ctx, dest, template)] if dest else []
    argv = [
        "tar",
        *shlex.split(options),
        _path(ctx, tarfile, template),
        *folder,
        *_expanded(ctx, sources, template, cwd),
    ]
    return _output(ctx, argv, runas, cwd)


@function("archive.gzip")
def gzip(
    ctx: Context, sourcefile: str, template: str | None = None, runas: str | None = None, options: str = ""
) -> list[str]:
    """Compress a file with `gzip`."""
    return _output(ctx, ["gzip", *shlex.split(options), _path(ctx, sourcefile, template)], runas)


@function("archive.gunzip")
def gunzip(
    ctx: Context, gzipfile: str, template: str | None = None, runas: str | None = None, options: str = ""
) -> list[str]:
    """Decompress a file with `gunzip`."""
    return _output(ctx, ["gunzip", *shlex.split(options), _path(ctx, gzipfile, template)], runas)


@argument_group
class _Packing(NamedTuple):
    """What a program is to put in an archive."""

    sources: Names
    template: str | None = None
    cwd: str | None = None
    runas: str | None = None

    def run(self, ctx: Context, command: list[str], archive: str) -> list[str]:
        paths = [_path(ctx, archive, self.template), *_expanded(ctx, self.sources, self.template, self.cwd)]
        return _output(ctx, [*command, *paths], self.runas, self.cwd)


@function("archive.cmd_zip")
def cmd_zip(ctx: Context, zip_file: str, packing: _Packing) -> list[str]:
    """Make a zip archive with the `zip` program, and give its output."""
    return packing.run(ctx, ["zip", "-r"], zip_file)


@function("archive.zip")
def make_zip(
    ctx: Context,
    zip_file: str,
    sources: Names,
    template: str | None = None,
    cwd: AbsPath | None = None,
    runas: str | None = None,
    zip64: bool = False,  # Used whenever it is needed.
) -> list[str]:
    """Make a zip archive, and give its members. `sources` are absolute, or relative to `cwd`."""
    target, paths = _path(ctx, zip_file, template), _expanded(ctx, sources, template, cwd)
    if any(os.path.isabs(path) == bool(cwd) for path in paths):
        raise ArgumentError("The sources must be relative paths if cwd is given, and absolute ones if not")
    target = os.path.realpath(target)
    is_source = any(os.path.realpath(os.path.join(cwd or "/", path)) == target for path in paths)
    if is_source and os.path.exists(target) and (len(paths) == 1 or not zipfile.is_zipfile(target)):
        raise ArgumentError(f"{target} is one of the sources, and would be lost")
    paths = [path for path in paths if os.path.realpath(os.path.join(cwd or "/", path)) != target]
    ctx.files.sweep_beside(target)
    partial = temporary_name(target)
    try:
        if runas:  # Only a process of that user is held to what the user may read and write.
            ctx.run(["zip", "-q", "-r", (partial := f"{partial}.zip"), *paths], user=runas, cwd=cwd).check()
        else:
            _write_zip(partial, cwd or "/", paths, target)
        if old := ctx.files.inspect(target):  # A private archive stays private.
            os.chmod(partial, old.mode)
        os.replace(partial, target)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)
    with zipfile.ZipFile(target) as archive:
        return archive.namelist()


def _write_zip(partial: str, base: str, paths: list[str], target: str) -> None:
    """FIFOs, sockets and devices are left out, as by the `zip` program, and so is the archive itself."""
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for top in (os.path.join(base, path) for path in paths):
            inner = [os.path.join(folder, name) for folder, *names in os.walk(top) for group in names for name in group]
            for path in [top, *sorted(inner)]:
                is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
                if not is_special and os.path.realpath(path) not in (partial, target):
                    archive.write(path, os.path.relpath(path, base))


@function("archive.cmd_unzip")
def cmd_unzip(
    ctx: Context,
    zip_file: str,
    dest: str,
    excludes: Names | None = None,
    options: str = "",
    template: str | None = None,
    runas: str | None = None,
    trim_output: Any = False,
    password: str | None = None,
) -> list[str]:
    """Unpack a zip archive with the `unzip` program, and give its output.

    With a `password` it is unpacked as by `archive.unzip`, so that the password appears in no command line.
    """
    if password:
        return unzip(ctx, zip_file, dest, excludes, options, template, runas, trim_output, password)
    argv = ["unzip", *shlex.split(options), _path(ctx, zip_file, template), "-d", _path(ctx, dest, template)]
    return _trimmed(_output(ctx, argv + (["-x", *excludes] if excludes else []), runas), trim_output)


@function("archive.unzip")
def unzip(
    ctx: Context,
    zip_file: str,
    dest: str,
    excludes: Names | None = None,
    options: str = "",
    template: str | None = None,
    runas: str | None = None,
    trim_output: Any = False,
    password: str | None = None,
    extract_perms: bool = True,
) -> list[str]:
    """Unpack a zip archive, and give its members. One that is damaged or leads outside `dest` changes nothing."""
    path, root = _path(ctx, zip_file, template), os.path.abspath(_path(ctx, dest, template))
    if runas and password:
        raise ArgumentError("'runas' cannot be combined with 'password'", hint="Use archive.extracted with 'user'")
    if ctx.files.kind(path) == "other":
        raise CommandError(f"{path} is not a regular file")
    with explaining_damage(path):
        everything = Archive(path, "zip", ctx.host.shell, ctx.opts.paths.cache).members(options, password)
        members = [member for member in everything if member.name not in (excludes or ())]
        (layout := Layout(members, root)).verify()
    present, blocked = layout.survey(ctx.files)
    if blocked:
        raise CommandError(f"{layout.place(blocked[0].path)} exists, but is not of the kind that the archive holds")
    if runas:
        cmd_unzip(ctx, path, root, excludes, f"-o -q {options}", runas=runas)
    else:
        steps = layout.steps(present, lambda member: Access(mode=member.access.mode) if extract_perms else UNCHANGED)
        run_steps(ctx.files, [*make_folders(ctx.files, root), *steps])
    return _trimmed([printable(member.name) for member in members], trim_output)


@function("archive.rar")
def rar(ctx: Context, rarfile: str, packing: _Packing) -> list[str]:
    """Make a rar archive with the `rar` program, and give its output."""
    return packing.run(ctx, ["rar", "a", "-idp"], rarfile)


@function("archive.unrar")
def unrar(
    ctx: Context,
    rarfile: str,
    dest: str,
    excludes: Names | None = None,
    template: str | None = None,
    runas: str | None = None,
    trim_output: Any = False,
) -> list[str]:
    """Unpack a rar archive with the `unrar` program, and give its output."""
    skipped = [f"-x{name}" for name in excludes or ()]
    argv = ["unrar", "x", "-idp", *skipped, _path(ctx, rarfile, template), os.path.join(_path(ctx, dest, template), "")]
    return _trimmed(_output(ctx, argv, runas), trim_output)
