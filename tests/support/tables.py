"""For tests of system files: files as people keep them, and the system's own readers."""

import subprocess
import tempfile

from hypothesis import settings
from hypothesis import strategies as st

WORD = st.text("abcxyz019", min_size=1, max_size=6)


def table_files(*lines):
    """Files made of these lines and of comments, with either line end and perhaps a byte order mark."""
    line = st.sampled_from([*lines, b"", b"# caf\xe9", b"  # indented"])
    return st.builds(
        lambda mark, body, end: mark + b"".join(each + end for each in body),
        st.sampled_from([b"", b"\xef\xbb\xbf"]),
        st.lists(line, max_size=6),
        st.sampled_from([b"\n", b"\r\n"]),
    )


few = settings(max_examples=30)


def saved_files(*lines):
    """A file with line feeds for the reader, and as it may have been saved."""
    return st.builds(
        lambda body, end, last: (
            "".join(f"{line}\n" for line in body).encode(),
            (end.join(body) + end * last).encode(),
        ),
        st.lists(st.sampled_from([*lines, "", "# a\x0cb\u2028c"]), max_size=6, unique=True),
        st.sampled_from(["\n", "\r\n", "\r"]),
        st.booleans(),
    )


def read(*argv, data):
    """The output of a command whose last argument is a file of this data."""
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        return subprocess.run([*argv, file.name], capture_output=True, check=False).stdout.decode()
