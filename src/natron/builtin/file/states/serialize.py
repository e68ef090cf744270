"""Files whose content is data: file.serialize and file.decode."""

from __future__ import annotations

import base64
import binascii
import codecs
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from natron.builtin.file import merging
from natron.builtin.file.keeping import Check, Keeping, locate, whole_file
from natron.builtin.file.sources import as_bytes
from natron.data import serializers
from natron.data.lookup import traverse
from natron.data.merge import deep_copy, merge_into
from natron.host.access import Access
from natron.host.files import hash_content
from natron.host.lines import TextFile
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Mode,
    NatronError,
    Plan,
    ReadContext,
    Report,
    state,
)
from natron.sdk.arguments import as_list
from natron.sdk.context import with_full_context
from natron.sdk.edits import Rewrite

_NULL = "<_null_>"
_TEXT_KEYS = ("json", "toml", "python", "plist")
_USUAL_OPTIONS: dict[str, dict[str, Any]] = {
    "yaml": {"default_flow_style": False, "allow_unicode": False},
    "json": {"indent": 2, "separators": (",", ": "), "sort_keys": True},
}


@state("file.serialize", manages=whole_file)
def serialize(
    ctx: ReadContext,
    name: AbsPath,
    dataset: Any = None,
    dataset_pillar: str | None = None,
    user: str | int | None = None,
    group: str | int | None = None,
    mode: Mode | None = None,
    backup: Any = "",
    makedirs: bool = False,
    show_changes: bool = True,
    create: bool = True,
    merge_if_exists: bool = False,
    encoding: str | None = None,
    encoding_errors: str = "strict",
    serializer: str | None = None,
    serializer_opts: Any = None,
    deserializer_opts: Any = None,
    check_cmd: Any = None,
    tmp_dir: str | None = None,
    tmp_ext: str = "",
    formatter: str | None = None,
    show_diff: bool = True,
) -> Plan:
    """Keep `dataset`, or the pillar value at `dataset_pillar`, in a file.

    `serializer` (or `formatter`) is yaml, json, toml, configparser, python, keyvalue, plist, msgpack or one of
    `_serializers`. `merge_if_exists` merges the data into what the file holds. The rest is as for `file.managed`.

    Example:
        /etc/docker/daemon.json:
          file.serialize:
            - serializer: json
            - dataset: {live-restore: true}
    """
    if serializer and formatter:
        raise ArgumentError("Only one of serializer and formatter is allowed")
    if (dataset is None) == (dataset_pillar is None):
        raise ArgumentError("Exactly one of 'dataset' and 'dataset_pillar' is needed")
    path, have = locate(ctx, name)
    if have is None and not create:
        return Plan(settled=f"File {name} is not present and is not set for creation")
    if dataset_pillar is not None and (dataset := traverse(ctx.pillar, dataset_pillar)) is None:
        raise CommandError(f"Pillar {dataset_pillar} does not exist")
    form = (serializer or formatter or "yaml").lower()

    if deserializer_opts and not merge_if_exists and ctx.state:
        ctx.state.warn("deserializer_opts is ignored unless merge_if_exists is True.")

    codec = _Codec(ctx, form, _options(serializer_opts), _options(deserializer_opts), encoding, encoding_errors)
    if merge_if_exists and have:
        content, differences = codec.merged(path, dataset)
    else:
        content, differences = codec.written(dataset), None

    access, shown = Access(user, group, mode), show_changes and show_diff
    check = Check(check_cmd, tmp_dir, tmp_ext) if check_cmd else None
    keeping = Keeping(access, access.for_parents() if makedirs else None, backup, shown, check=check)
    if (change := keeping.change(ctx, name, path, have, content)) is None:
        return Plan(
            settled=f"File {name} is in the correct state", settled_in_test=f"The file {name} is in the correct state"
        )
    if differences and shown and "diff" in (change.done.changes or {}):
        change.would = change.done = change.done._replace(changes={**(change.done.changes or {}), "diff": differences})
    change.would = change.would._replace(comment=f"Dataset will be serialized and stored into {name}")
    return Plan(change)


@state("file.decode", manages=whole_file)
def decode(
    ctx: ReadContext,
    name: AbsPath,
    encoded_data: str | None = None,
    contents_pillar: str | None = None,
    encoding_type: Literal["base64"] = "base64",
    checksum: str = "md5",
) -> Plan:
    """Keep the bytes of `encoded_data`, or of the pillar value at `contents_pillar`, in a file.

    The change is shown as the old and new hash, of the type `checksum`.
    """
    if (encoded_data is None) == (contents_pillar is None):
        raise ArgumentError("Exactly one of 'encoded_data' and 'contents_pillar' is needed")
    if contents_pillar is not None and (encoded_data := traverse(ctx.pillar, contents_pillar)) is None:
        raise CommandError(f"Pillar {contents_pillar} does not exist")
    try:
        data = base64.b64decode("".join(str(encoded_data).split()), validate=True)
    except (binascii.Error, ValueError) as error:
        raise ArgumentError(f"The data is not {encoding_type}: {error}") from None
    old = ctx.files.read_bytes(name)
    if old == data:
        return Plan(settled="File is in the correct state.")
    changes = {"old": None if old is None else hash_content(old, checksum), "new": hash_content(data, checksum)}
    would = Report("File is set to be updated.", None if old is None else changes)
    return Plan(Rewrite(ctx, name, data, would=would, done=Report("File was updated.", changes)))


def serialized(ctx: ReadContext, given: Mapping[str, Any], dataset: Any) -> bytes:
    """What `file.serialize` with these arguments writes where there is no file."""
    form = str(given.get("serializer") or given.get("formatter") or "yaml").lower()
    encoding = given.get("encoding"), given.get("encoding_errors") or "strict"
    return _Codec(ctx, form, _options(given.get("serializer_opts")), {}, *encoding).written(dataset)


def _options(given: Any) -> dict[str, Any]:
    if not all(isinstance(item, Mapping) for item in as_list(given)):
        raise ArgumentError("A serializer's options must be a list of mappings, such as [{indent: 4}]")
    return {key: value for item in as_list(given) for key, value in item.items()}


class _Codec(NamedTuple):
    """One format, built in or the user's, with a state's options for it."""

    ctx: ReadContext
    form: str
    writing: dict[str, Any]
    reading: dict[str, Any]
    encoding: str | None
    encoding_errors: str

    def written(self, dataset: Any) -> bytes:
        text = self._text(dataset)
        return as_bytes(f"{text}\n", self.encoding, self.encoding_errors) if isinstance(text, str) else text

    def merged(self, path: str, dataset: Any) -> tuple[bytes | None, dict[Any, Any] | None]:
        """The file with `dataset` merged in, or None if it holds that, and the old and new of each changed value."""
        if not isinstance(dataset, Mapping):
            raise CommandError("merge_if_exists needs a mapping as the dataset")
        data, form = self.ctx.files.read_bytes(path) or b"", None if self._own("serialize") else self.form
        if form == "configparser" and not self.reading and not self.writing:
            new = merging.edited_ini(data, dataset, self.encoding)
            return new, _differences(merging.ini_values(data, self.encoding), merging.ini_values(new, self.encoding))
        if form == "keyvalue":
            new = merging.edited_keyvalue(data, dataset, self.encoding, self.reading | self.writing)
            return new, _differences(self._read(path, data), self._read(path, new))
        if not isinstance(old := self._read(path, data), Mapping):
            raise CommandError(f"merge_if_exists needs a mapping in {path}")
        if form in _TEXT_KEYS:
            dataset = merging.with_text_keys(dataset)
        merged = merge_into(deep_copy(old), deep_copy(dataset))  # What a YAML alias shares must not change with it.
        if merging.is_same(merged, old):
            return None, None
        text = self._text(merged)
        if isinstance(text, str):
            file = TextFile(data, self.encoding)
            if form == "yaml" and old:
                text = merging.with_old_spellings(file.text, text, dataset, _USUAL_OPTIONS["yaml"] | self.writing)
            edited: str | None = text
            if form == "yaml" and re.search(r"(?:^|\s)#", file.plain):
                edited = merging.with_old_comments(file.plain, text)
            elif form == "toml" and "#" in file.plain:
                edited = merging.edited_toml(file.plain, merged)
            elif form == "json" and old and "parse_float" not in self.reading:
                edited = merging.with_old_numbers(file.text, dataset, self._text)
            if edited is None and self.ctx.state:
                self.ctx.state.warn(f"{path} has to be written afresh, so any comments in it are dropped.")
            text = f"{edited or text}\n".replace("\n", "\r\n" if file.newline == "\r\n" else "\n")
            text = as_bytes(text, self.encoding, self.encoding_errors)
        return text, _differences(old, merged)

    def _own(self, function: str) -> Any:
        return with_full_context(Context.plugin)(self.ctx, "serializers", f"{self.form}.{function}")

    def _text(self, dataset: Any) -> Any:
        options = _USUAL_OPTIONS.get(self.form, {}) | self.writing
        if own := self._own("serialize"):
            return own(dataset, **options)
        try:
            return serializers.serialize(self.form, dataset, **options)
        except ArgumentError:
            if self.form not in _TEXT_KEYS:
                raise
            return serializers.serialize(self.form, merging.with_text_keys(dataset), **options)

    def _read(self, path: str, data: bytes) -> Any:
        if not data.removeprefix(codecs.BOM_UTF8).strip():
            return {}
        own = self._own("deserialize")
        try:
            text = data.decode(self.encoding) if self.encoding else data
            value = own(text, **self.reading) if own else serializers.deserialize(self.form, text, **self.reading)
        except (NatronError, UnicodeError, LookupError) as error:
            raise CommandError(f"Failed to deserialize existing data in {path}: {error}") from None
        return {} if value is None else value


def _differences(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> dict[Any, Any]:
    found = {}
    for key, value in new.items():
        before = old.get(key, _NULL)
        if not merging.is_same(before, value):
            nested = isinstance(before, Mapping) and isinstance(value, Mapping)
            found[key] = _differences(before, value) if nested else {"new": value, "old": before}
    return found
