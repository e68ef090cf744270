"""Expressions on Salt's library, each with the answer that Salt 3008.4 gives. `U` stands for `salt.utils`.

To add one, put it on a line of `library_answers.tsv` with a tab after it, and run this file with Salt's own Python.
"""

import atexit
import contextlib
import importlib
import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import XML

import yaml

TABLE = Path(__file__).with_name("library_answers.tsv")


def read():
    return [line.split("\t") for line in TABLE.read_text(encoding="utf-8").splitlines()]


def _plain(value):
    """Without the kinds and the order of mappings, in which the two differ harmlessly."""
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return value


def written(text):
    """The path of a file that lasts as long as this process."""
    atexit.register(os.remove, path := tempfile.mkstemp()[1])
    Path(path).write_text(text)
    return path


def answer(expression, salt, opts):
    names = {"salt": salt, "U": salt.utils, "OPTS": opts, "io": io, "yaml": yaml, "Path": Path, "XML": XML}
    names["written"] = written
    try:
        return repr(_plain(eval(expression, names)))
    except Exception as error:
        return f"raises {type(error).__name__}"


def _record():
    rows = read()
    for name in re.findall(r"\b(?:U|salt)(?:\.\w+)+(?=\.)", TABLE.read_text(encoding="utf-8")):
        with contextlib.suppress(ImportError):
            importlib.import_module(re.sub("^U", "salt.utils", name))
    salt = importlib.import_module("salt")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "minion").write_text(f"{{root_dir: {folder}, file_client: local, id: trial}}")
        opts = importlib.import_module("salt.config").minion_config(f"{folder}/minion")
        importlib.import_module("salt.grains.core").__opts__ = opts
        lines = [f"{expression}\t{answer(expression, salt, opts)}\n" for expression, _ in rows]
    TABLE.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    _record()
