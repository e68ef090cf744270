"""`salt.utils.yaml`. The classes are for code that calls PyYAML itself."""

from __future__ import annotations

from collections import OrderedDict
from typing import IO, Any

import yaml

from natron.data import yamlio
from natron.data.ordered import Ordered
from natron.errors import NatronError


class SaltYamlSafeLoader(yaml.SafeLoader):
    """Reads as an SLS file is read: a repeated key is an error, `010` is ten, and a date stays text."""

    def __init__(self, stream: Any, dictclass: type[dict[Any, Any]] = dict) -> None:
        super().__init__(stream)
        self._dictclass = dictclass

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if (key.tag, key.value) in seen:
                    raise yaml.constructor.ConstructorError(None, None, f"'{key.value}' is repeated", key.start_mark)
                seen.add((key.tag, key.value))
        return super().construct_mapping(node, deep)

    def _mapping(self, node: Any) -> Any:
        yield (mapping := self._dictclass())
        mapping.update(self.construct_mapping(node))


SaltYamlSafeLoader.add_constructor("tag:yaml.org,2002:map", SaltYamlSafeLoader._mapping)
SaltYamlSafeLoader.add_constructor("tag:yaml.org,2002:int", lambda _, node: yamlio.plain_scalar(node.value))
SaltYamlSafeLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class SafeOrderedDumper(yaml.SafeDumper):
    pass


for _ordered in (OrderedDict, Ordered):
    SafeOrderedDumper.add_multi_representer(_ordered, lambda dumper, data: dumper.represent_dict(list(data.items())))


def get_dumper(dumper_name: str) -> type | None:
    """Salt's indenting dumper writes as the others do, since libyaml cannot indent a list."""
    return SafeOrderedDumper if dumper_name.endswith("OrderedDumper") else None


def load(stream: Any, Loader: Any = SaltYamlSafeLoader) -> Any:
    if Loader is not SaltYamlSafeLoader:
        return yaml.load(stream, Loader)
    text = stream.read() if hasattr(stream, "read") else stream
    try:
        return yamlio.load_yaml(
            text.decode("utf-8-sig") if isinstance(text, bytes) else text, str(getattr(stream, "name", "<text>"))
        )
    except NatronError as error:
        raise yaml.YAMLError(str(error)) from None


def safe_dump(data: Any, stream: IO[str] | None = None, **options: Any) -> str | None:
    if "Dumper" in options:
        return yaml.dump(data, stream, **{"allow_unicode": True, "default_flow_style": None, **options})
    text = yamlio.dump_yaml(data, **options)
    if stream is None:
        return text
    stream.write(text)
    return None
