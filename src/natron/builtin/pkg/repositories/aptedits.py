"""Brings one apt source about, or takes it away. The components that were not named keep their meaning."""

from __future__ import annotations

from collections.abc import Sequence

from natron.builtin.pkg.repositories.aptsources import Source, SourceList

_OF_THE_RELEASE = ("signed-by", "trusted")
"""apt refuses all of its sources if two with the same URI and suite differ in these."""

Found = list[tuple[SourceList, Source]]


def find(lists: Sequence[SourceList], named: Source) -> Found:
    """The sources that `named` is about, closest first."""
    found = [
        (sources, each)
        for sources in lists
        for each in sources.sources()
        if each.overlaps(named) and each.shares_architectures(named)
    ]
    return sorted(found, key=lambda pair: (pair[1].disabled, set(pair[1].comps) != set(named.comps)))


def remove(lists: Sequence[SourceList], named: Source) -> None:
    for sources, each in find(lists, named):
        if not (rest := each.without(named.comps)) or not each.disabled:
            sources.replace(each, rest)


def configure(lists: Sequence[SourceList], home: SourceList, named: Source, wanted: Source) -> Source | None:
    """Edit `lists` to hold `wanted`, which is the line `named` with the state's settings. A new source goes to `home`.

    Gives the source that was there before, if any.
    """
    comps = tuple(dict.fromkeys([*wanted.comps, *named.comps]))
    found = find(lists, named._replace(comps=comps))
    if any(each.shares_architectures(wanted) for _, each in found):
        found = [pair for pair in found if pair[1].shares_architectures(wanted)]
    live = [pair for pair in found if not pair[1].disabled]
    # An entry that is commented out is taken up only if it names nothing more.
    off = [pair for pair in found if pair[1].disabled and (wanted.disabled or not pair[1].without(comps))]
    if not (concerned := live or off[:1]):
        home.add(wanted)
    elif not _holds(concerned, wanted, comps):
        _rewrite(concerned, wanted, comps)
    if not wanted.disabled:
        _align(lists, wanted)
    return concerned[0][1] if concerned else None


def _options_for(sources: SourceList, current: Source, wanted: Source, comps: Sequence[str]) -> dict[str, str]:
    """An entry that defines more than was named keeps the options that were not named either."""
    is_shared = current.without(comps) or sources.shares_stanza(current)
    return current.options | wanted.options if is_shared else wanted.options


def _holds(found: Found, wanted: Source, comps: Sequence[str]) -> bool:
    defined = {comp for _, each in found for comp in each.comps}
    return (
        defined.intersection(comps) == set(wanted.comps)
        and all(each.disabled == wanted.disabled for _, each in found)
        and all(each.options == _options_for(sources, each, wanted, comps) for sources, each in found)
        and any(sources.has_comment(each, wanted.comment) for sources, each in found)
    )


def _rewrite(found: Found, wanted: Source, comps: Sequence[str]) -> None:
    (sources, first), *others = found
    options = _options_for(sources, first, wanted, comps)
    for its_list, each in others:
        its_list.replace(each, each.without(comps))
    new = wanted._replace(uri=first.uri, options=options, comment=wanted.comment or first.comment)
    if (rest := first.without(comps)) and (options, new.disabled) == (first.options, first.disabled):
        kept = [comp for comp in first.comps if comp in wanted.comps or comp not in comps]
        new, rest = new._replace(comps=tuple(dict.fromkeys([*kept, *wanted.comps]))), []
    sources.replace(first, [*rest, new])


def _align(lists: Sequence[SourceList], wanted: Source) -> None:
    common = {key: value for key, value in wanted.options.items() if key in _OF_THE_RELEASE and "\n" not in value}
    for sources in lists:
        for each in sources.sources():
            if each.release == wanted.release and not each.disabled and each.options | common != each.options:
                sources.replace(each, [each._replace(options=each.options | common)])
