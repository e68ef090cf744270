import pytest

from tests.support.chroot import DebianRoot
from tests.support.master import NATRON

pytestmark = pytest.mark.system


def test_a_masterless_minion_restarts_a_service_that_was_stopped():
    with DebianRoot("openssh-server", "openssh-client", "sudo") as root:
        root.write("/etc/natron/minion", "id: box\nfile_client: local\ndrift: repair\n")
        root.sh(f"{NATRON} call state.single service.running ssh; {NATRON} minion -d; service ssh stop")
        root.sh(
            "timeout 60 sh -c 'until grep -q \"ssh has drifted.*repaired\" /var/log/natron/minion; do sleep 0.1; done'"
        )
        assert "is running" in root.sh("service ssh status")
