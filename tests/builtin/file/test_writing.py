"""Writes beside other writers, onto special files and mounts, and on a full disk."""

import os
import socket
import subprocess
import sys

import pytest

from natron.errors import CommandError
from natron.host.editlock import one_edit
from natron.host.temporaries import temporary_name
from tests.support.chroot import DebianRoot


@pytest.mark.parametrize(
    ("function", "arguments", "edited"),
    [
        ("file.append", {"text": "new"}, "old\nnew\n"),
        ("file.prepend", {"text": "new"}, "new\nold\n"),
        ("file.replace", {"pattern": "old", "repl": "new", "backup": False}, "new\n"),
    ],
)
def test_an_edit_and_its_undo_keep_the_files_other_writer(sandbox, function, arguments, edited):
    log = sandbox.write("work/log", "old\n")
    with log.open("a", buffering=1) as program:
        assert sandbox.state(function, log, **arguments)["changes"]
        sandbox.call("journal.undo", "last")
        assert log.read_text() == "old\n"
        sandbox.state(function, log, **arguments)
        program.write("later\n")
    assert log.read_text() == f"{edited}later\n"


@pytest.mark.parametrize(("new", "written"), [(b"old\nmine\n", b"old\ntheirs\nmine\n"), (b"mine\n", b"old\ntheirs\n")])
def test_a_change_that_another_program_makes_meanwhile_is_kept(sandbox, new, written):
    path, files = sandbox.write("work/f", "old\n"), sandbox.context().files
    with one_edit():
        files.read_bytes(str(path))
        with path.open("a") as program:
            program.write("theirs\n")
        try:
            files.write_atomically(str(path), new, keep_links=True)
        except CommandError as error:
            assert "Another program changed" in str(error) and b"mine" not in written
    assert path.read_bytes() == written


@pytest.fixture(params=["fifo", "socket"])
def special(request, sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.work)
    if request.param == "fifo":
        os.mkfifo("special")
    else:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind("special")
    return str(sandbox.work / "special")


def test_a_special_file_is_refused_and_never_waited_for(sandbox, special):
    plain = str(sandbox.write("work/plain", "x"))
    for test in (True, False):
        assert sandbox.state("file.managed", special, contents="x", test=test)["result"] is False
        assert sandbox.state("file.managed", plain, source=special, test=test)["result"] is False
    assert sandbox.state("file.managed", special, mode=604)["changes"] == {"mode": "0604"}
    calls = [["file.read"], ["file.get_hash"], ["file.write", "x"], ["file.seek_read", 1, 0], ["archive.unzip", plain]]
    for function, *rest in calls:
        assert sandbox.run(function, special, *rest).error, function
    assert sandbox.run("file.copy", plain, special).error
    assert sandbox.call("archive.zip", f"{plain}.zip", ".", cwd=str(sandbox.work)) == ["./", "plain"]


def test_a_write_clears_what_a_dead_process_left_but_not_what_a_live_one_is_writing(sandbox):
    path = str(sandbox.work / "f")
    leave = "import sys; from natron.host.temporaries import *; open(temporary_name(sys.argv[1]), 'x')"
    subprocess.run([sys.executable, "-c", leave, path], check=True)
    os.close(os.open(live := temporary_name(path), os.O_CREAT))
    sandbox.state("file.managed", path, contents="x")
    assert sorted(os.listdir(sandbox.work)) == [os.path.basename(live), "f"]


@pytest.fixture(scope="module")
def machine():
    with DebianRoot("mount") as root:
        yield root


@pytest.fixture
def root(machine):
    """With a small disk of its own at /mnt."""
    machine.sh("mount -t tmpfs -o size=128k tmpfs /mnt")
    yield machine
    machine.sh("umount -R /mnt")


FILL = "cat /dev/zero > /mnt/filler || true"


@pytest.mark.system
@pytest.mark.parametrize("setup", ["", "ln /mnt/f /mnt/twin", "touch /srv/bound; mount --bind /mnt/f /srv/bound"])
def test_a_failed_write_on_a_full_disk_leaves_the_file_whole(root, setup):
    root.sh(f"seq 3000 > /mnt/f\n{setup}\n{FILL}")
    path, before = "/srv/bound" if "bound" in setup else "/mnt/f", root.sh("md5sum /mnt/*")
    assert "No space" in root.state("file.replace", path, pattern="1", repl="longer", backup=False)["comment"]
    assert "No space" in root.state("file.append", path, text="x" * 9000)["comment"]
    assert "No space" in root.state("file.managed", path, contents="x" * 90000)["comment"]
    assert root.sh("md5sum /mnt/*; ls -A /mnt | grep natron || true") == before
    root.sh("umount /srv/bound || true")


@pytest.mark.system
@pytest.mark.parametrize("function", ["file.copy", "file.rename"])
def test_a_forced_replacement_that_fails_half_way_puts_the_old_folder_back(root, function):
    root.sh("mkdir -p /mnt/d /srv/big; echo old > /mnt/d/old; touch /srv/big/a; head -c 200k /dev/zero > /srv/big/b")
    before = root.sh("find /mnt /srv/big")
    assert root.state(function, "/mnt/d", source="/srv/big", force=True)["result"] is False
    assert root.sh("find /mnt /srv/big") == before


@pytest.mark.system
def test_a_move_to_another_disk_keeps_times_links_and_special_files(root):
    root.sh("mkdir /srv/m; cd /srv/m; echo x > a; ln a b; mkfifo p; chown daemon a; touch -d 2001-01-01 a p .")
    facts = "find . -printf '%p %y %n %u %m %T@\\n' | sort"
    before = root.sh(f"cd /srv/m; {facts}")
    assert root.state("file.rename", "/mnt/m", source="/srv/m")["result"]
    assert root.sh(f"test ! -e /srv/m; cd /mnt/m; {facts}") == before


@pytest.mark.system
def test_nothing_is_removed_through_a_mount(root):
    root.sh("mkdir -p /mnt/data '/mnt/d/in/bound here'; touch /mnt/data/only /mnt/d/stray")
    root.sh("mount --bind /mnt/data '/mnt/d/in/bound here'")
    for test in (True, False):
        assert root.state("file.absent", "/mnt/d", test=test)["result"] is False
    same = root.state("file.rename", "/mnt/d/in/bound here/only", source="/mnt/data/only", force=True)
    assert same["result"] is False
    assert root.state("file.directory", "/mnt/d", clean=True)["changes"]["removed"] == ["/mnt/d/stray"]
    assert root.state("file.tidied", "/mnt/d", rmdirs=True)["result"]
    assert root.succeeds("test -e /mnt/data/only")
