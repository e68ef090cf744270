"""Images."""

from __future__ import annotations

import json
import os
import re
import tarfile
import tempfile
from typing import Any

from natron.builtin.docker.api import path_of, with_tag
from natron.builtin.docker.engine import build_header, engine_of, registry_header
from natron.builtin.docker.values import pairs
from natron.host.lines import TextFile
from natron.sdk import AbsPath, CommandError, Context, ReadContext, function
from natron.sdk.arguments import converting

_TAR = {"Content-Type": "application/x-tar"}
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@function("docker.images", read_only=True)
def images(ctx: ReadContext, verbose: bool = False, all: bool = False) -> dict[str, Any]:
    """Describe the images, by id."""
    found = {each.pop("Id"): each for each in engine_of(ctx).ask("GET", "/images/json", all=all)}
    return {key: each | ({"Info": inspect_image(ctx, key)} if verbose else {}) for key, each in found.items()}


@function("docker.list_tags", read_only=True)
def list_tags(ctx: ReadContext) -> list[str]:
    """List the names of the images."""
    return sorted({tag for each in images(ctx).values() for tag in each.get("RepoTags") or ()} - {"<none>:<none>"})


@function("docker.inspect_image", read_only=True)
def inspect_image(ctx: ReadContext, name: str) -> dict[str, Any]:
    """Describe an image."""
    return engine_of(ctx).describe("images", name)


@function("docker.resolve_image_id", read_only=True)
def resolve_image_id(ctx: ReadContext, name: str) -> str | bool:
    """Give an image's id, or False if it is not here."""
    return (engine_of(ctx).inspect("images", name) or {}).get("Id", False)


@function("docker.pull")
def pull(
    ctx: Context,
    image: str,
    insecure_registry: bool = False,  # The engine's own settings decide that.
    *,
    client_timeout: float | None = None,
) -> dict[str, Any]:
    """Pull an image: its tag `latest`, unless it names another.

    Example: natron exec 'web*' docker.pull nginx:1.27
    """
    request = {"params": {"fromImage": with_tag(image)}, "headers": registry_header(ctx, image)}
    messages = engine_of(ctx, client_timeout).follow("/images/create", **request)
    layers = {
        key: [each["id"] for each in messages if each.get("status") == status and "id" in each]
        for key, status in (("Already_Pulled", "Already exists"), ("Pulled", "Pull complete"))
    }
    last = messages[-1].get("status", "") if messages else ""
    return {
        "Layers": {key: ids for key, ids in layers.items() if ids},
        "Status": last.removeprefix("Status: "),
        "retcode": 0,
    }


def _exclusions(ctx: ReadContext, folder: str) -> list[tuple[re.Pattern[str], bool]]:
    """Each pattern of `.dockerignore`, and whether it excludes."""
    rules = []
    for line in TextFile(ctx.files.read_bytes(os.path.join(folder, ".dockerignore"))).lines:
        if (pattern := line.strip()) and not pattern.startswith("#"):
            tokens = re.findall(r"\*\*/?|\[[^]]+\]|.", os.path.normpath(pattern.removeprefix("!").strip()).lstrip("/"))
            parts = (_WILDCARDS.get(each) or (each if len(each) > 2 else re.escape(each)) for each in tokens)
            rules.append((re.compile("".join(parts) + "(/.*)?"), not pattern.startswith("!")))
    return rules


@function("docker.build")
def build(
    ctx: Context,
    path: AbsPath,
    repository: str | None = None,
    tag: str | None = None,
    cache: bool = True,
    rm: bool = True,
    *,
    dockerfile: str = "Dockerfile",
    buildargs: Any = None,
) -> dict[str, Any]:
    """Build an image from a folder on the minion, leaving out what its `.dockerignore` names."""
    if not os.path.isfile(os.path.join(path, dockerfile)):
        raise CommandError(f"There is no file {os.path.join(path, dockerfile)}")
    rules, name = _exclusions(ctx, path), repository and with_tag(repository, tag)
    with converting("'buildargs'"):
        arguments = json.dumps(pairs(buildargs or {}))
    with tempfile.TemporaryFile() as context:
        with tarfile.open(fileobj=context, mode="w") as archive:
            for folder, folders, files in os.walk(path):
                for entry in sorted(os.path.join(folder, each) for each in folders + files):
                    inside = os.path.relpath(entry, path)
                    verdicts = [excludes for pattern, excludes in rules if pattern.fullmatch(inside)]
                    if not (verdicts and verdicts[-1]) or inside == os.path.normpath(dockerfile):
                        archive.add(entry, inside, recursive=False)
        context.seek(0)
        params = {"t": name, "nocache": not cache, "rm": rm, "dockerfile": dockerfile, "buildargs": arguments}
        messages = engine_of(ctx).follow("/build", params=params, content=context, headers=_TAR | build_header(ctx))
    built = [each["aux"]["ID"] for each in messages if "ID" in each.get("aux", {})]
    return {"Id": built[-1] if built else name and resolve_image_id(ctx, name), "Image": name}


@function("docker.load")
def load(ctx: Context, path: str, repository: str | None = None, tag: str | None = None) -> dict[str, Any]:
    """Load the images in an archive from `docker save`, which is a file or URL. `repository` names a single one."""
    local = ctx.call("cp.cache_file", path) if "://" in path else path
    if not local or not os.path.isfile(local):
        raise CommandError(f"There is no file {path}")
    with open(local, "rb") as archive:
        messages = engine_of(ctx).follow("/images/load", content=archive, headers=_TAR)
    loaded = re.findall(r"Loaded image(?: ID|\(s\))?: (\S+)", "\n".join(each.get("stream", "") for each in messages))
    outcome: dict[str, Any] = {"Path": path, "Layers": loaded}
    if repository and with_tag(repository, tag) not in loaded:
        if len({resolve_image_id(ctx, each) for each in loaded}) != 1:
            raise CommandError(f"{path} does not hold exactly one image, so none can be named {repository}")
        tag_image(ctx, loaded[0], repository, tag or "latest")
    return outcome | ({"Image": with_tag(repository, tag)} if repository else {})


@function("docker.tag")
def tag_image(
    ctx: Context,
    name: str,
    repository: str,
    tag: str = "latest",
    force: bool = False,  # The engine always moves a tag.
) -> bool:
    """Give an image another name."""
    repository, _, tag = with_tag(repository, tag).rpartition(":")
    engine_of(ctx).ask("POST", path_of("images", name, "tag"), repo=repository, tag=tag)
    return True


@function("docker.rmi")
def rmi(ctx: Context, *names: Any, force: bool = False, prune: bool = True) -> dict[str, Any]:
    """Remove images."""
    engine = engine_of(ctx)
    answers = [engine.ask("DELETE", path_of("images", str(name)), force=force, noprune=not prune) for name in names]
    steps = [step for answer in answers for step in answer]
    layers, tags = ([step[word] for step in steps if step.get(word)] for word in ("Deleted", "Untagged"))
    return {"Layers": layers, "Tags": tags, "retcode": 0}
