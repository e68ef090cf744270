"""Builds the smallest packages that pip and npm take."""

import io
import json
import tarfile
import zipfile

MAKER = '#!/bin/sh\nexec python3 -m venv --without-pip "$@"\n'
"""A `venv_bin` for tests that need no pip, which takes seconds to install."""


def wheel(name, version):
    info, data = f"{name}-{version}.dist-info", io.BytesIO()
    files = {
        f"{name}.py": f"print('{version}')",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in (files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}).items():
            archive.writestr(path, text)
    return f"{name}-{version}-py3-none-any.whl", data.getvalue()


def tarball(about):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        (member := tarfile.TarInfo("package/package.json")).size = len(text := json.dumps(about).encode())
        archive.addfile(member, io.BytesIO(text))
    return data.getvalue()
