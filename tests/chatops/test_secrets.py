import pytest

from grayline.chatops.approvals import people_keys
from grayline.model.errors import InputError
from grayline.protocols.webhooks import new_secret, require_tls
from grayline.runtime.settings import settings_from


def test_a_weak_or_shared_secret_is_refused():
    secret = new_secret()
    for chatops, problem in [
        ({"people": {"oncall": "whsec_c2hvcnQ="}}, "24 to 64"),
        ({"people": {"oncall": secret, "netops": secret}}, "same secret"),
        ({"people": {"oncall": secret}, "endpoints": {"a": {"url": "https://a.invalid", "secret": secret}}}, "same"),
    ]:
        with pytest.raises(InputError, match=problem):
            people_keys(settings_from({"chatops": chatops}).chatops)


def test_plain_http_is_for_loopback_only():
    for url in ("http://127.0.0.1:1/", "http://[::1]/", "https://chat.invalid/"):
        require_tls(url, "url", allow_plaintext=False)
    with pytest.raises(InputError, match="use https"):
        require_tls("http://chat.invalid/", "url", allow_plaintext=False)
