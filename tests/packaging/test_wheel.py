import subprocess
import sys
import venv

import pytest

from tests.support.debs import PROJECT

pytestmark = pytest.mark.system


def test_a_wheel_built_from_the_sdist_works_with_only_its_own_dependencies(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, PROJECT], check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", wheel], check=True)

    def natron(*args):
        return subprocess.run([tmp_path / "env/bin/natron", *args], cwd=tmp_path, capture_output=True, text=True)

    demo = natron("demo")
    assert demo.returncode == 0, demo.stdout + demo.stderr
    (tmp_path / "master").write_text(f"root_dir: {tmp_path}\nrest_cherrypy: {{port: 8000}}")
    assert "natron[api]" in natron("api", "-c", tmp_path).stderr
