"""The request URL of the Slack app, for both interactivity and the slash command."""

import hashlib
import hmac
import logging
import re
import time
from collections.abc import Mapping
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web

from grayline.chatops.slack.interactions import Interactions
from grayline.runtime.settings import Secret

log = logging.getLogger(__name__)
SLACK_PATH = "/webhooks/slack"
_SKEW_SECONDS = 300
# A click carries the whole message that it was made in, percent-encoded.
_MAX_BODY_BYTES = 512 * 1024


def signed_by_slack(secret: Secret, headers: Mapping[str, str], body: bytes, now_seconds: float) -> bool:
    stamp = headers.get("X-Slack-Request-Timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", stamp) or abs(now_seconds - int(stamp)) > _SKEW_SECONDS:
        return False
    digest = hmac.new(secret.reveal().encode(), f"v0:{stamp}:".encode() + body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(f"v0={digest}".encode(), headers.get("X-Slack-Signature", "").encode(errors="replace"))


def slack_route(secret: Secret, interactions: Interactions) -> web.RouteDef:
    async def receive(request: web.Request) -> web.Response:
        body = await request.clone(client_max_size=_MAX_BODY_BYTES).read()
        if not signed_by_slack(secret, request.headers, body, time.time()):
            log.warning("refused a request from %s that Slack did not sign just now", request.remote)
            raise web.HTTPUnauthorized(text="the signature is not Slack's, or its time is over 5 minutes from ours")
        try:
            form = dict(parse_qsl(body.decode()))
            if "ssl_check" in form:
                return web.Response()
            if "payload" in form:
                return web.json_response(await interactions.click(msgspec.json.decode(form["payload"])))
            return web.json_response(await interactions.command(form))
        except (msgspec.DecodeError, UnicodeError) as error:
            raise web.HTTPBadRequest(text=f"the request is not a click or a slash command: {error}") from None

    return web.post(SLACK_PATH, receive)
