"""What a template may use in a diff: only what follows from the trees, the grains and the pillar.

The machine that compares is none of the minions, and the clock and chance would make up differences.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from natron.fileserver.urls import SCHEME
from natron.render.impurity import IMPURE

_PURE = re.compile(
    r"(config|defaults|grains|jinja|log|pillar|sys)\.\w+|match\.(?!data)\w+|slsutil\.(?!renderer)\w+"
    r"|cp\.(envs|list_master\w*|list_states)|hashutil\.(?!digest_file|base64_encodefile)\w+"
    r"|random\.(hash|seed|str_encode)|test\.(arg\w*|echo|exception|false|kwarg|ping|raise_exception|true|version)"
    r"|file\.(basename|dirname|join|normpath|pardir)"
    r"|network\.(calc_net|convert_cidr|ip_in_subnet|is_loopback|is_private|reverse_ip)"
)
_READING_A_FILE = ("cp.get_file_str", "cp.hash_file", "cp.stat_file", "slsutil.renderer")
_SEED_POSITIONS = {"random.rand_int": 2, "random.sample": 2, "random.shuffle": 1}
_SEED_POSITIONS |= {"random_sample": 2, "random_shuffle": 1}
_FIXED_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d+(\.\d*)?")
_REACHING_OUT = (
    *(*IMPURE, "http_query", "opts", "show_full_context", "method_call", "attr"),
    *("append", "clear", "extend", "insert", "pop", "popitem", "remove", "reverse", "setdefault", "sort", "update"),
    *("add", "discard", r"\w+_update", r"\w+_dict_key_value"),
)
_NOT_SELF_CONTAINED = re.compile(
    rf"\A#jinja2:|\{{%[-+]?\s*(?:include|import|from|extends|do)|\bsalt\b(?!://)|\b(?:{'|'.join(_REACHING_OUT)})\b"
)


def is_pure(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether a call of a built-in function, or of one of the `IMPURE` filters, gives the same on every machine."""
    if name in _SEED_POSITIONS:
        return next(iter(args[_SEED_POSITIONS[name] :]), kwargs.get("seed")) is not None
    if name in ("strftime", "date_format"):
        return bool(args and _FIXED_TIME.fullmatch(str(args[0])))
    if name in _READING_A_FILE:
        path = args[0] if args else kwargs.get("path")
        return str(path).startswith(SCHEME) or (path is None and name == "slsutil.renderer")
    return bool(_PURE.fullmatch(name))


def is_self_contained(jinja: str) -> bool:
    """Whether a template plainly reads no other file, calls no function and changes no data.

    Such a one need not be rendered until it, its variables or the pillar differ. A wrong "no" costs only time.
    """
    return not _NOT_SELF_CONTAINED.search(jinja)
