from tests.support.proxies import later, new_proxy  # noqa: F401
