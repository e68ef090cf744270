"""`natron ssh --bootstrap` on the host: installs a minion in a virtual environment, and starts it."""

from __future__ import annotations

import io
import os
import shlex
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path
from typing import Any

import natron
from natron.config.load import load_config
from natron.config.places import ETC, ON_FREEBSD
from natron.data import yamldump
from natron.errors import CommandError
from natron.ports import Link
from natron.ssh.channel import GetLibraries

_PACKAGE = Path(natron.__file__).parent
_LAUNCHER = "#!{python}\nimport sys\n\nfrom natron.cli.main import main\n\nsys.exit(main())\n"


def install(
    controller: Link, root: str, settings: dict[str, Any], requirements: list[str], platform: str
) -> dict[str, str]:
    """Under a `root` other than `/`, nothing outside it is touched."""
    top = Path(root).expanduser()
    if top == Path("/") and os.geteuid() != 0:
        raise CommandError("Installing a minion needs root", hint="Use --sudo, or --install-root with a folder")
    home, config = top / "opt/natron", top / ETC.lstrip("/") / "natron"
    if (config / "minion").exists() or Path(top, "usr/bin/natron").exists():
        raise CommandError(f"Natron is already set up here, so nothing was changed. See {config}")
    os.umask(0o022)
    command = _environment(controller, home, requirements, platform)
    link = top / "usr/local/bin/natron"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(command)

    (config / "minion.d").mkdir(parents=True, exist_ok=True)
    settings |= {} if top == Path("/") else {"root_dir": str(top)}
    with open(os.open(config / "minion.d/bootstrap.conf", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(yamldump.dump(settings, default_flow_style=False))
    paths = load_config("minion", str(config)).paths
    started_by = _start(top, link, config)
    return {"version": natron.__version__, "command": str(link), "config": str(config), "log": paths.log} | started_by


def _environment(controller: Link, home: Path, requirements: list[str], platform: str) -> Path:
    """The controller's own libraries are used where they fit, so that a host needs no package index."""
    venv.create(home, symlinks=True, clear=True)
    python, packages = home / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    shutil.copytree(_PACKAGE, packages / "natron")
    fits = platform == sysconfig.get_config_var("EXT_SUFFIX")
    if fits:
        zipfile.ZipFile(io.BytesIO(controller.ask(GetLibraries()))).extractall(packages)
        probe = [str(python), "-I", "-c", "import natron.wire.certificates, msgspec, psutil, uvloop"]
        fits = not subprocess.run(probe, capture_output=True).returncode
    if not fits:
        venv.create(home, symlinks=True, clear=True)
        _run(
            python, "-Im", "ensurepip", hint="This host differs from the controller, so it needs Python's venv package"
        )
        _run(python, "-Im", "pip", "install", "--quiet", *requirements, hint="This host needs a package index")
        shutil.copytree(_PACKAGE, packages / "natron")
    command = home / "bin/natron"
    command.write_text(_LAUNCHER.format(python=python))
    command.chmod(0o755)
    return command


def _start(top: Path, command: Path, config: Path) -> dict[str, str]:
    if top == Path("/") and os.path.isdir("/run/systemd/system"):
        unit = (_PACKAGE / "units/natron-minion.service").read_text().replace("/usr/bin/natron", str(command))
        Path("/etc/systemd/system/natron-minion.service").write_text(unit)
        for action in (["daemon-reload"], ["enable", "natron-minion"], ["restart", "natron-minion"]):
            _run("systemctl", *action)
        return {"service": "natron-minion"}
    if top == Path("/") and ON_FREEBSD:
        os.makedirs("/usr/local/etc/rc.d", exist_ok=True)
        os.chmod(shutil.copy(_PACKAGE / "units/natron_minion", "/usr/local/etc/rc.d"), 0o755)
        _run("sysrc", "natron_minion_enable=YES")
        _run("service", "natron_minion", "restart")
        return {"service": "natron_minion"}
    _run(command, "minion", "-d", "-c", config)
    return {
        "service": f"None. To start it at boot, run: {shlex.join(map(str, (command, 'minion', '-d', '-c', config)))}"
    }


def _run(*argv: str | Path, hint: str | None = None) -> None:
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode:
        raise CommandError(f"{shlex.join(map(str, argv[:3]))} failed: {done.stdout.strip()[-2000:]}", hint=hint)
