"""The functions that run an archiver."""

import gzip
import subprocess
import zipfile

import pytest


def test_gzip_and_gunzip(sandbox, tree):
    path = sandbox.write("work/f", b"text")
    assert sandbox.call("archive.gzip", str(path)) == [] and gzip.decompress(tree()["f.gz"]) == b"text"
    assert sandbox.call("archive.gunzip", f"{path}.gz") == [] and tree() == {"f": b"text"}


@pytest.mark.system
def test_zip_and_unzip(sandbox, given_files):
    given_files({"d/a": b"1", "d/b": b"2"})
    call, work, packed = sandbox.context().call, sandbox.work, str(sandbox.work / "d.zip")
    call("archive.cmd_zip", packed, "d/*", cwd=str(work))
    with zipfile.ZipFile(packed) as archive:
        assert archive.namelist() == ["d/a", "d/b"]
    call("archive.cmd_unzip", packed, str(work / "out"), excludes="d/b")
    assert {path.name: path.read_text() for path in (work / "out/d").iterdir()} == {"a": "1"}
    subprocess.run(["zip", "-qP", "word", "locked.zip", "d/a"], cwd=work, check=True)
    assert [call("archive.is_encrypted", each) for each in (packed, str(work / "locked.zip"))] == [False, True]
