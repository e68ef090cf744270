"""`salt.utils.xmlutil`."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element, tostring


def to_dict(xmltree: Element, attr: bool = False) -> dict[str, Any]:
    """The children by their tags. A tag that is repeated gives a list."""
    if not len(xmltree) and not (attr and xmltree.attrib):
        return {_tag(xmltree): xmltree.text}
    grouped: dict[str, list[Any]] = {}
    for child in xmltree:
        is_leaf = not len(child) and not (attr and child.attrib)
        grouped.setdefault(_tag(child), []).append(child.text if is_leaf else to_dict(child, attr))
    found = {tag: values if len(values) > 1 else values[0] for tag, values in grouped.items()}
    if attr and not len(xmltree) and xmltree.text:
        found[_tag(xmltree)] = xmltree.text
    for name, value in xmltree.attrib.items() if attr else ():
        found[name] = [value, *grouped[name]] if name in grouped else value
    return found


def _tag(node: Element) -> str:
    return node.tag.rpartition("}")[2]


def strip_spaces(node: Element) -> Element:
    for each in node.iter():
        each.text, each.tail = (text and text.strip(" \t\n") for text in (each.text, each.tail))
    return node


def element_to_str(node: Element) -> str:
    return tostring(node).decode()
