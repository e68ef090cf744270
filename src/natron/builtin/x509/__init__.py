from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.x509.authority import ask_authority as ask_authority
    from natron.builtin.x509.authority import check_requester as check_requester
    from natron.builtin.x509.authority import named_policy as named_policy
    from natron.builtin.x509.describing import colon_hex as colon_hex
    from natron.builtin.x509.describing import describe_certificate as describe_certificate
    from natron.builtin.x509.drafts import Draft as Draft
    from natron.builtin.x509.drafts import signed_request as signed_request
    from natron.builtin.x509.inputs import NOT_MADE_YET as NOT_MADE_YET
    from natron.builtin.x509.inputs import certificate as certificate
    from natron.builtin.x509.inputs import moment as moment
    from natron.builtin.x509.inputs import private_key as private_key
    from natron.builtin.x509.inputs import read as read
    from natron.builtin.x509.inputs import serial_number as serial_number
    from natron.builtin.x509.material import Pkcs12 as Pkcs12
    from natron.builtin.x509.material import dump_key as dump_key
    from natron.builtin.x509.material import explained as explained
    from natron.builtin.x509.material import key_drift as key_drift
    from natron.builtin.x509.material import key_type as key_type
    from natron.builtin.x509.material import new_key as new_key
    from natron.builtin.x509.material import pem as pem
    from natron.builtin.x509.output import FILE_KEYWORDS as FILE_KEYWORDS
    from natron.builtin.x509.output import Output as Output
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
        ask_authority="authority",
        check_requester="authority",
        named_policy="authority",
        colon_hex="describing",
        NOT_MADE_YET="inputs",
        moment="inputs",
        read="inputs",
        serial_number="inputs",
        explained="material",
        key_drift="material",
        key_type="material",
        FILE_KEYWORDS="output",
        Output="output",
    )
