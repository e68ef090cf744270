import asyncio

from cryptography import x509

from natron.config.load import load_config
from natron.master import keys
from natron.master.core import Master
from natron.wire.certificates import new_key


def test_a_certificate_asked_for_during_a_rotation_is_the_new_authoritys(tmp_path):
    (tmp_path / "master").write_text(f"root_dir: {tmp_path}\nauto_accept: true\n")

    async def certificates():
        master = Master(load_config("master", str(tmp_path)))
        try:
            await master.open()
            key = await master.keys.offer(keys.new_key("web1", new_key()[1], "pending"))
            await master.authority.rotate()  # Stored, and not yet taken up.
            during = await master.keys.certificate(key)
            await master.adopt_authority()
            return master.authority.certificate, during, await master.keys.certificate(master.keys.own["web1"])
        finally:
            await master.close()

    authority, *issued = (x509.load_pem_x509_certificate(pem.encode()) for pem in asyncio.run(certificates()))
    assert issued[0] == issued[1]
    issued[0].verify_directly_issued_by(authority)
