"""The states that manage a path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from natron.review.check import compile_states, contexts
from natron.review.paths import ancestors, claims
from natron.review.review import Review
from natron.review.subject import Subject

_ROLES = {"removes": "removes it", "edits": "edits it", "shares": "keeps an entry in it"}


def managing_states(subject: Subject, path: str, names: list[str], applied: Iterable[str]) -> dict[str, Any]:
    """Among the named SLS files, or else the highstate and those that have been `applied` to the path."""
    ctx = next(contexts(subject, names))
    guard, compiled = ctx.guard, compile_states(ctx, names)
    states, read = list(_claiming(compiled.review, path)), {name for _, name in compiled.read}
    faults = [each for each in guard.findings if each.level != "note"]
    for name in dict.fromkeys(() if names else applied):
        if name not in read:
            compiled = compile_states(ctx, [name], is_alone=True)
            states += [each for each in _claiming(compiled.review, path) if each not in states]
            read |= {name for _, name in compiled.read}
    errors = [f"{each.place}: {each.message}" if each.place else each.message for each in faults]
    return ctx.secrets.redact(
        {"states": states, "errors": errors, "is_complete": not (guard.unsure or guard.lacks_data)}
    )


def _claiming(review: Review, path: str) -> Iterator[dict[str, Any]]:
    above, seen = set(ancestors(path)), set()
    # The exact claims come first, so that a `file.recurse` is named for its file rather than for its folder.
    for claim in sorted(claims(review), key=lambda claim: claim.path != path):
        chunk, low, resource = claim.chunk, claim.chunk.low, claim.resource
        if claim.path == path:
            role = _ROLES.get(claim.wants, "manages it")
        elif claim.path not in above:
            continue
        elif resource.role in ("removes", "fills"):
            role = f"{resource.role} {claim.path}"
        elif resource.cleans or low.get("recurse"):
            role = f"{'cleans' if resource.cleans else 'sets access below'} {claim.path}"
        else:
            continue
        if chunk not in seen:
            seen.add(chunk)
            source = resource.content.get("source") if isinstance(resource.content, dict) else None
            about = {"id": low["__id__"], "function": chunk.function, "sls": low.get("__sls__")}
            yield about | {"role": role, "source": source} | review.position(chunk)._asdict()
