"""Stand-ins for the names of Salt's library that Natron lacks, so that one costs only the functions that use it.

A stand-in is given only while a file is loading, and only where the failure would have ended it. Code that asks whether
a name exists, with `try` or `hasattr`, is told the truth.
"""

from __future__ import annotations

import dis
import functools
import inspect
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn

_NAMING = ("IMPORT_NAME", "IMPORT_FROM", "LOAD_ATTR", "LOAD_METHOD")


def complaint(name: str) -> str:
    return f"{name} is not provided by Natron; docs/reference/salt-library.md lists what is"


def can_wait(frame: FrameType | None) -> bool:
    """Whether the code in a frame names something at the top level of a file or class, outside any `try`."""
    while frame and frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame is None or not _is_loading(frame) or _operations(frame)[0] not in _NAMING:
        return False
    # The entries of a `with` block and of a handler's own body are marked `lasti`.
    handled = (each for each in dis.Bytecode(frame.f_code).exception_entries if not each.lasti)  # type: ignore[attr-defined]
    return not any(each.start <= frame.f_lasti < each.end for each in handled)


def _is_loading(frame: FrameType) -> bool:
    return not frame.f_code.co_flags & inspect.CO_OPTIMIZED


@functools.lru_cache(maxsize=4)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _operations(frame: FrameType) -> tuple[str, str]:
    """The operation that is running, and the next."""
    steps = _instructions(frame.f_code)
    at = max(index for index, step in enumerate(steps) if step.offset <= frame.f_lasti)
    return steps[at].opname, steps[at + 1].opname


class Missing:
    """It can be imported, kept, inherited from and used as a decorator. Any other use raises an error that names it."""

    __path__: list[str] = []

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<{self.__name__}, which Natron lacks>"

    def __getattr__(self, member: str) -> Missing:
        name = f"{self.__name__}.{member}"
        if member.startswith("__") or not can_wait(sys._getframe(1)):
            raise AttributeError(complaint(name))
        return Missing(name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        frame = sys._getframe(1)
        # A call whose result is dropped was made for its effect, which nothing later would miss.
        if not _is_loading(frame) or _operations(frame)[1] == "POP_TOP":
            self._fail()
        if len(args) == 1 and isinstance(args[0], FunctionType):
            return functools.wraps(args[0])(lambda *args, **kwargs: self._fail())
        return self

    def __mro_entries__(self, bases: Any) -> tuple[type]:
        return (type(self.__name__, (), {"__new__": self._fail}),)

    def _fail(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(complaint(self.__name__))

    __hash__ = object.__hash__
    __str__ = __format__ = __bool__ = __int__ = __float__ = __index__ = __fspath__ = _fail
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __instancecheck__ = _fail
    __iter__ = __len__ = __contains__ = __getitem__ = __setitem__ = __enter__ = __exit__ = _fail


def forget_stand_ins() -> None:
    """Take them out of Python's table of modules, where they would make the next file's `try: import` succeed."""
    modules: list[tuple[str, object]] = list(sys.modules.items())
    for name in [name for name, module in modules if type(module) is Missing]:
        sys.modules.pop(name, None)
        parent, _, last = name.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).pop(last, None)
