"""Search, merge and compare indented configuration. Nothing here changes the device."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.builtin.net.session import Source, configuration, with_secrets_noted
from natron.builtin.net.text import diff, read
from natron.data.merge import merge
from natron.devices import configtree
from natron.devices.configtree import Tree
from natron.host.textedits.patterns import compile_pattern
from natron.sdk import Context, function
from natron.sdk.groups import argument_group


def _tree(ctx: Context, source: str, path: str | None = None) -> Tree:
    return configtree.parse(with_secrets_noted(ctx, read(ctx, path, None) if path else configuration(ctx, source)))


def _diff(old: Tree, new: Tree) -> str:
    return diff(configtree.as_text(old), configtree.as_text(new))


@argument_group
class _Merge(NamedTuple):
    source: Source = "running"
    merge_config: str | None = None
    merge_path: str | None = None
    saltenv: str | None = None

    def before_and_after(self, ctx: Context) -> tuple[Tree, Tree]:
        tree = _tree(ctx, self.source)
        text = read(ctx, self.merge_path, self.saltenv) if self.merge_path else self.merge_config or ""
        return tree, merge(tree, configtree.parse(text), "recurse")


@argument_group
class _Sides(NamedTuple):
    source1: Source = "candidate"
    candidate_path: str | None = None
    source2: Source = "running"
    running_path: str | None = None

    def trees(self, ctx: Context) -> tuple[Tree, Tree]:
        return _tree(ctx, self.source1, self.candidate_path), _tree(ctx, self.source2, self.running_path)


@function("napalm.config_tree", read_only=True)
def config_tree(ctx: Context, source: Source = "running", with_tags: bool = False) -> Tree:
    """The configuration as nested mappings of its lines. As in Salt, `with_tags` changes nothing."""
    return _tree(ctx, source)


@function("napalm.config_filter_lines", read_only=True)
def config_filter_lines(
    ctx: Context, parent_regex: str, child_regex: str, source: Source = "running"
) -> list[dict[str, Any]]:
    """For each line that matches `parent_regex`, each child that matches `child_regex`, or that none does."""
    parents, children = compile_pattern(parent_regex), compile_pattern(child_regex)
    found = []
    for parent, below in configtree.walk(_tree(ctx, source)):
        if parents.search(parent):
            indent = " " * (len(parent) - len(parent.lstrip()) + 1)
            matches: list[Any] = [indent + child for child in below if children.search(indent + child)]
            found += [{"match": bool(child), "parent": parent, "child": child} for child in matches or [None]]
    return found


@function("napalm.config_find_lines", read_only=True)
def config_find_lines(ctx: Context, regex: str, source: Source = "running") -> list[str]:
    """The lines that match."""
    pattern = compile_pattern(regex)
    return [line for line, _ in configtree.walk(_tree(ctx, source)) if pattern.search(line)]


@function("napalm.config_lines_w_child", read_only=True)
def config_lines_w_child(ctx: Context, parent_regex: str, child_regex: str, source: Source = "running") -> list[str]:
    """The lines that match `parent_regex` and have a child that matches `child_regex`.

    Example: natron exec core1 napalm.config_lines_w_child '^interface' shutdown
    """
    found = config_filter_lines(ctx, parent_regex, child_regex, source)
    return list(dict.fromkeys(each["parent"] for each in found if each["match"]))


@function("napalm.config_lines_wo_child", read_only=True)
def config_lines_wo_child(ctx: Context, parent_regex: str, child_regex: str, source: Source = "running") -> list[str]:
    """The lines that match `parent_regex` and have no child that matches `child_regex`."""
    return [each["parent"] for each in config_filter_lines(ctx, parent_regex, child_regex, source) if not each["match"]]


@function("napalm.config_merge_tree", read_only=True)
def config_merge_tree(ctx: Context, merging: _Merge) -> Tree:
    """The configuration with more lines added, from text or a file."""
    return merging.before_and_after(ctx)[1]


@function("napalm.config_merge_text", read_only=True)
def config_merge_text(ctx: Context, merging: _Merge) -> str:
    """`napalm.config_merge_tree` as text."""
    return configtree.as_text(config_merge_tree(ctx, merging))


@function("napalm.config_merge_diff", read_only=True)
def config_merge_diff(ctx: Context, merging: _Merge) -> str:
    """What `napalm.config_merge_tree` would add, as a unified diff."""
    return _diff(*merging.before_and_after(ctx))


@function("napalm.config_diff_tree", read_only=True)
def config_diff_tree(ctx: Context, sides: _Sides) -> dict[str, Tree]:
    """What only the second configuration has, as `old`, and only the first, as `new`. A path stands in for a source."""
    new, old = sides.trees(ctx)
    own = {"old": configtree.difference(old, new), "new": configtree.difference(new, old)}
    return {side: tree for side, tree in own.items() if tree}


@function("napalm.config_diff_text", read_only=True)
def config_diff_text(ctx: Context, sides: _Sides) -> str:
    """A unified diff from the second configuration to the first."""
    new, old = sides.trees(ctx)
    return _diff(old, new)
