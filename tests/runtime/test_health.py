import aiohttp

from grayline.local.deployment import loopback_address
from grayline.runtime.health import Health, serve_health
from grayline.runtime.settings.health import HealthSettings


def test_a_loop_is_stalled_when_its_beats_stop():
    now = 0
    health = Health(lambda: now)
    beat = health.watch("findings", within_seconds=10)
    now = 9
    beat()
    now = 19
    assert health.stalled() == []
    now = 20
    assert health.stalled() == ["findings"]


async def test_the_endpoints_tell_starting_from_ready_from_stalled():
    address = loopback_address()

    async def statuses():
        async with session.get("/healthz") as alive, session.get("/readyz") as ready:
            return alive.status, ready.status

    async with (
        serve_health(HealthSettings(listen=address)) as health,
        aiohttp.ClientSession(f"http://{address}") as session,
    ):
        assert await statuses() == (200, 503)
        health.ready = True
        assert await statuses() == (200, 200)
        health.watch("findings", within_seconds=-1)
        assert await statuses() == (503, 503)
