"""Filters that write data as YAML, JSON, XML or Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from natron.data.yamlio import dump_yaml
from natron.render.filters import jinja_filter

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_UNFOLDED = 2**31 - 1


@jinja_filter("yaml")
def to_yaml(value: Any, flow_style: bool | None = True) -> str:
    """YAML, in flow style unless `flow_style` is false."""
    return dump_yaml(value, default_flow_style=flow_style).strip().removesuffix("\n...")


@jinja_filter("json")
def to_json(value: Any, sort_keys: bool = True, indent: int | None = None) -> str:
    """JSON, with sorted keys."""
    from natron.data.serializers import dump_json

    return dump_json(value, sort_keys=sort_keys, indent=indent)


@jinja_filter("tojson")
def to_safe_json(value: Any, indent: int | None = None, **options: Any) -> str:
    """ASCII JSON that is also safe in HTML and inside single quotes."""
    from natron.data.serializers import dump_json

    text = dump_json(value, **{"ensure_ascii": True, "indent": indent, **options})
    for character in "<>&'":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


@jinja_filter("python")
def to_python(value: Any) -> str:
    """A Python literal."""
    import pprint

    str(value)  # An undefined variable raises its own error here.
    return pprint.pformat(dict(value) if isinstance(value, Mapping) else value)


@jinja_filter("dict_to_sls_yaml_params")
def to_state_arguments(value: Mapping[Any, Any], flow_style: bool = False) -> str:
    """A mapping as the list of one-key mappings that a state takes."""
    return to_yaml([{key: item} for key, item in value.items()], flow_style)


@jinja_filter("yaml_dquote")
def yaml_dquote(text: Any) -> str:
    """A double-quoted YAML string on one line."""
    return dump_yaml(str(text), default_style='"', allow_unicode=False, width=_UNFOLDED).removesuffix("\n")


@jinja_filter("yaml_squote")
def yaml_squote(text: Any) -> str:
    """A single-quoted YAML string."""
    import re

    # Inside single quotes, YAML drops the first line break of each run.
    return "'" + re.sub(r"\n+", r"\g<0>\n", str(text).replace("'", "''")) + "'"


@jinja_filter("yaml_encode")
def yaml_encode(data: Any) -> str:
    """A value as one line of YAML that reads back the same: text is quoted, numbers and booleans are not."""
    if isinstance(data, str):
        return yaml_dquote(data)
    if data is None or isinstance(data, int | float):
        return to_yaml(data)
    return dump_yaml(data, default_flow_style=True, width=_UNFOLDED).strip()


@jinja_filter("xml")
def to_xml(value: Any) -> str:
    """An XML document from `{root: content}`. In a mapping, text becomes an attribute and a list repeats its tag."""
    from xml.dom import minidom
    from xml.etree import ElementTree

    [(tag, content)] = value.items() if isinstance(value, Mapping) else [value]
    _fill(root := ElementTree.Element(tag), content)
    return minidom.parseString(ElementTree.tostring(root)).toprettyxml(indent=" ")


def _fill(element: Element, content: Any) -> None:
    from xml.etree.ElementTree import SubElement

    if not isinstance(content, Mapping | list | tuple):
        element.text = str(content)
        return
    for tag, value in content.items() if isinstance(content, Mapping) else content:
        if isinstance(value, Mapping):
            _fill(SubElement(element, tag), value)
        elif isinstance(value, list | tuple):
            for item in value:
                _fill(SubElement(element, tag), item)
        else:
            element.set(tag, str(value))
