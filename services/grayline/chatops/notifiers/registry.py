"""The notifier for each receiver in the settings."""

import aiohttp

from grayline.chatops.notifiers import Notifier
from grayline.chatops.notifiers.alertmanager import AlertmanagerNotifier
from grayline.chatops.notifiers.pagerduty import PagerDutyNotifier
from grayline.chatops.notifiers.servicenow import ServiceNowNotifier
from grayline.chatops.notifiers.slack import SlackNotifier
from grayline.chatops.notifiers.webhook import WebhookNotifier
from grayline.chatops.slack.api import SlackApi
from grayline.runtime.settings import chatops as sections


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
    return notifiers
