"""The notifier for each receiver in the settings."""

from urllib.parse import quote

import aiohttp
from msgspec.structs import replace

from grayline.chatops.notices import DIGEST
from grayline.chatops.notifiers import Delivery, Notifier, Sent
from grayline.chatops.notifiers.alertmanager import AlertmanagerNotifier
from grayline.chatops.notifiers.pagerduty import PagerDutyNotifier
from grayline.chatops.notifiers.servicenow import ServiceNowNotifier
from grayline.chatops.notifiers.slack import SlackNotifier
from grayline.chatops.notifiers.webhook import WebhookNotifier
from grayline.chatops.slack.api import SlackApi
from grayline.runtime.settings import chatops as sections


class _Linking:
    """Adds to each card the link to its page in the console."""

    def __init__(self, notifier: Notifier, console_url: str) -> None:
        self._notifier, self._url = notifier, console_url.rstrip("/")

    async def send(self, delivery: Delivery) -> Sent:
        notice = delivery.notice
        view = {"incident": "incidents", "change": "changes"}.get(notice.type.partition(".")[0])
        link = (
            f"{self._url}/{view}/{quote(notice.subject, safe='')}" if view and notice.subject != DIGEST else self._url
        )
        return await self._notifier.send(
            replace(delivery, notice=replace(notice, card=replace(notice.card, link=link)))
        )


def notifiers_for(settings: sections.ChatopsSettings, session: aiohttp.ClientSession) -> dict[str, Notifier]:
    notifiers: dict[str, Notifier] = {}
    for name, receiver in settings.receivers.items():
        match receiver:
            case sections.WebhookEndpoint():
                notifiers[name] = WebhookNotifier(name, receiver, session)
            case sections.PagerDutyService():
                notifiers[name] = PagerDutyNotifier(receiver, session)
            case sections.ServiceNowInstance():
                notifiers[name] = ServiceNowNotifier(receiver, session)
            case sections.AlertmanagerServer():
                notifiers[name] = AlertmanagerNotifier(receiver, session)
            case sections.SlackChannel() if settings.slack:
                notifiers[name] = SlackNotifier(receiver, SlackApi(settings.slack, session))
    url = settings.console_url
    return {name: _Linking(each, url) for name, each in notifiers.items()} if url else notifiers
