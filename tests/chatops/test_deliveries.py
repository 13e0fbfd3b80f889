import aiohttp
import pytest
from aiohttp import web

from grayline.chatops.approvals import people_keys
from grayline.chatops.deliveries import deliver_next, enqueue
from grayline.chatops.notices import GIVE_UP_AFTER, Notice, incident_notice, next_attempt
from grayline.chatops.webhook_sender import WebhookSender
from grayline.model.errors import InputError
from grayline.model.incidents import Status
from grayline.model.kinds import Severity
from grayline.protocols.webhooks import new_secret, require_tls
from grayline.runtime.database import open_database
from grayline.runtime.settings import settings_from
from tests.support.change_peers import Receiver
from tests.support.changes import incident
from tests.support.deployments import private_settings

NOW = 1_800_000_000_000


class Post:
    def __init__(self, pool, receiver, sender):
        self.pool, self.receiver, self.sender, self.now = pool, receiver, sender, NOW

    async def queue(self, *notices):
        for notice in filter(None, notices):
            await enqueue(self.pool, ["chat"], notice, self.now)

    async def drain(self, after=0):
        self.now += after
        while await deliver_next(self.pool, "chat", self.sender, lambda: self.now):
            pass
        return self.receiver.types


@pytest.fixture
async def post(stack):
    async with Receiver(new_secret()).serving() as receiver, aiohttp.ClientSession() as session:
        settings = private_settings(
            stack, chatops={"endpoints": {"chat": {"url": receiver.url, "secret": receiver.secret}}}
        )
        async with open_database(settings.postgres) as pool:
            yield Post(pool, receiver, WebhookSender("chat", settings.chatops.endpoints["chat"], session))


def notice(name, subject="chg-1"):
    return Notice(f"msg_{name}", subject, name, b'{"type": "%s"}' % name.encode())


async def test_an_incident_pages_once_and_info_pages_nobody(post):
    await post.queue(incident_notice(incident(NOW, severity=Severity.INFO)))
    await post.queue(incident_notice(incident(NOW, id="over", status=Status.RESOLVED)))
    assert await post.drain() == []
    for revision in (2, 2, 3):
        await post.queue(incident_notice(incident(NOW, revision=revision)))
        assert await post.drain() == ["incident.opened"]
    assert post.receiver.accepted[0]["data"]["root_cause"] == [{"device": "leaf1", "component": "Ethernet8"}]


async def test_a_failed_delivery_waits_as_asked_and_holds_back_only_its_own_subject(post):
    post.receiver.replies = [web.Response(status=429, headers={"Retry-After": "30"})]
    await post.queue(notice("first"), notice("second"), notice("other", "chg-2"))
    assert await post.drain() == ["other"]
    assert await post.drain(after=29_999) == ["other"]
    assert await post.drain(after=1) == ["other", "first", "second"]
    assert post.receiver.attempts.count("msg_first") == 2


async def test_a_redirect_is_a_failure_and_retries_end(post):
    post.receiver.replies = [
        web.Response(status=307, headers={"Location": "/"}),
        *(web.Response(status=code) for code in (410, 500)),
    ]
    await post.queue(notice("moved"), notice("gone", "chg-2"))
    await post.drain()
    assert await post.drain(after=GIVE_UP_AFTER) == []
    rows = await post.pool.fetch("SELECT status, attempts, last_result FROM deliveries ORDER BY position")
    assert list(map(tuple, rows)) == [("abandoned", 2, "HTTP 500"), ("abandoned", 1, "HTTP 410")]


@pytest.mark.parametrize(
    ("attempts", "retry_after", "pause"),
    [(1, None, 1), (4, "soon", 8), (999, None, 300), (1, "9" * 30, 3600), (1, "Fri, 15 Jan 2027 08:01:00 GMT", 60)],
)
def test_pauses_between_attempts(attempts, retry_after, pause):
    assert next_attempt(NOW, attempts, retry_after) == NOW + 1000 * pause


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
