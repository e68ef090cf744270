import json
import os
import subprocess
from pathlib import Path

from tests.support.api import SECRET
from tests.support.master import NATRON, PATIENCE


def test_the_real_client_logs_in_and_is_held_to_its_permissions(api, tmp_path):
    def pepper(user, password, *words):
        argv = [Path(NATRON).with_name("pepper"), "-u", api.url, "-a", "sharedsecret"]
        argv += ["--username", user, "--password", password, *words]
        env = os.environ | {"no_proxy": "*", "HOME": str(tmp_path)}
        return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=PATIENCE)

    [answers] = json.loads(pepper("admin", SECRET, "web1", "test.echo", "hello").stdout)["return"]
    assert (answers["web1"]["ret"], answers["web1"]["retcode"]) == ("hello", 0)
    for user, password in (("admin", "wrong"), ("nobody", SECRET)):
        assert pepper(user, password, "web1", "cmd.run", f"touch {tmp_path}/ran").returncode != 0
    assert not (tmp_path / "ran").exists()
