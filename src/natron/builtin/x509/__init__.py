from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.x509.describing import describe_certificate as describe_certificate
    from natron.builtin.x509.drafts import Draft as Draft
    from natron.builtin.x509.drafts import signed_request as signed_request
    from natron.builtin.x509.inputs import certificate as certificate
    from natron.builtin.x509.inputs import private_key as private_key
    from natron.builtin.x509.material import Pkcs12 as Pkcs12
    from natron.builtin.x509.material import dump_key as dump_key
    from natron.builtin.x509.material import new_key as new_key
    from natron.builtin.x509.material import pem as pem
else:
    __getattr__ = lazily(
        __name__,
        describe_certificate="describing",
        Draft="drafts",
        signed_request="drafts",
        certificate="inputs",
        private_key="inputs",
        Pkcs12="material",
        dump_key="material",
        new_key="material",
        pem="material",
    )
