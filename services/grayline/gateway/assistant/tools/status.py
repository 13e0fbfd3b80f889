"""How the cluster is doing."""

from grayline.gateway import queries
from grayline.gateway.assistant.inquiry import Inquiry
from grayline.gateway.assistant.tools import incidents
from grayline.gateway.assistant.tools.changes import say_change
from grayline.gateway.assistant.wording import moment
from grayline.model.kinds import Severity
from grayline.model.units import counted, quantity

_SHOWN = 5


async def get_status(inquiry: Inquiry, _: queries.Nothing) -> None:
    overview, source = await inquiry.overview(), inquiry.of_overview()
    if overview.as_of is None:
        inquiry.say("not_measured", "I cannot tell: no telemetry has been processed yet.", source)
        return
    await incidents.say_blind_spots(inquiry, every=False)
    incidents.say_incidents(inquiry, [each for each in overview.live if each.severity is not Severity.INFO][:_SHOWN])
    counts = ", ".join(f"{count} {severity}" for severity, count in reversed(overview.live_counts.items()) if count)
    live = f"Live incidents: {counts}" if counts else "No incident is live"
    jobs = f"{counted(overview.jobs_running, 'job')} running, {len(overview.jobs_affected)} affected"
    inquiry.say("measured", f"{live}, as of {moment(overview.as_of)}; {jobs}.", source)
    figures = overview.figures
    lost = "" if figures.gpu_hours_lost is None else f", {quantity(figures.gpu_hours_lost, 'GPU-hours')} lost"
    inquiry.say("measured", f"In the last 24 hours: {counted(figures.incidents, 'incident')}{lost}.", source)
    for change in overview.awaiting_approval[:_SHOWN]:
        say_change(inquiry, change)
    inquiry.say_more(len(overview.awaiting_approval), _SHOWN, "changes that await approval")
    incidents.say_spots(inquiry, [spot for spot in overview.blind_spots if spot.kind != "stale"])
    inquiry.suggest("What changed in the last hour?")
