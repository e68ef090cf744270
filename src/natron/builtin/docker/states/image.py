"""Docker images."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from natron.builtin.docker.api import with_tag
from natron.builtin.docker.functions import images as functions
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    CommandError,
    Context,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    state,
)


def _image(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """With `force` it follows a registry or a build, whose moving on is no drift."""
    yield Resource("image", str(given["name"]), drift="never" if given.get("force") else "plan")


@state("docker_image.present", manages=_image)
def present(
    ctx: ReadContext,
    name: str,
    tag: str | None = None,
    build: AbsPath | None = None,
    load: str | None = None,
    force: bool = False,
    insecure_registry: bool = False,  # The engine's own settings decide that.
    client_timeout: float | None = None,
    dockerfile: str = "Dockerfile",
    *,
    buildargs: Any = None,
    sls: Any = None,
) -> Plan:
    """Keep an image, by pulling it, by building the folder `build`, or from the archive `load`.

    With `force`, or by a watch, it is fetched again, which is a change only if that gives another image.

    Example:
        nginx:
          docker_image.present:
            - tag: '1.27'
    """
    if sls:
        raise ArgumentError("Natron cannot build an image from states", hint="Use 'build' with a Dockerfile")
    if build and load:
        raise ArgumentError("Only one of 'build' and 'load' is permitted")
    image, verb = with_tag(name, tag), "built" if build else "loaded" if load else "pulled"
    if tag and "@" not in name and not image.endswith(f":{tag}"):
        raise ArgumentError(f"{name} already has a tag, which is not {tag}")
    before = functions.resolve_image_id(ctx, image)

    def fetch(ctx: Context) -> Report:
        if build:
            outcome = functions.build(ctx, build, image, dockerfile=dockerfile, buildargs=buildargs)
        elif load:
            outcome = functions.load(ctx, load, image)
        else:
            outcome = functions.pull(ctx, image, client_timeout=client_timeout)
        if not (after := functions.resolve_image_id(ctx, image)):
            raise CommandError(f"Image '{image}' was {verb}, but Docker does not have it")
        if after == before:
            return Report(f"Image '{image}' was {verb}, but there were no changes")
        return Report(f"Image '{image}' was {verb}", outcome)

    reversal = Reversal(f"Remove the image {image}, unless it is in use", "docker.rmi", [image])
    if before:
        reversal = Reversal(f"Name the earlier image {image} again", "docker.tag", [before, image])
    change = Action(fetch, would=Report(f"Image '{image}' will be {verb}", {verb: image}), reversal=reversal)
    return Plan(*[change] * (force or not before), settled=f"Image {image} already present", on_watch=change)


@state("docker_image.absent", manages="image")
def absent(ctx: ReadContext, name: str, images: Names | None = None, force: bool = False) -> Plan:
    """Keep an image, or several `images`, away. One that a stopped container uses needs `force`."""
    if not (found := {each: id_ for each in images or [name] if (id_ := functions.resolve_image_id(ctx, each))}):
        return Plan(settled="All specified images are not present" if images else f"Image {name} is not present")

    def remove(ctx: Context) -> Report:
        return Report(
            f"The following image(s) were removed: {', '.join(found)}", functions.rmi(ctx, *found, force=force)
        )

    changes = {"Tags": list(found), "Ids": list(found.values())}
    would = Report(f"The following image(s) will be removed: {', '.join(found)}", changes)
    return Plan(Action(remove, would=would, reversal=Irreversible("no copy of the image is kept")))
