"""Carries out a permitted plan at most once: read, journal, write, read back."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from grayline.actuator.drivers.base import DeviceError, Driver
from grayline.actuator.journal import DeviceJournal, Entry, lock_device
from grayline.model.changes import Plan
from grayline.model.permits import Permit, PermitError
from grayline.model.pushes import Outcome, PushResult
from grayline.runtime.database import Pool

ACCEPTED = "accepted"


def conclude(entry: Entry, found: str, *, may_still_land: bool) -> Entry:
    """What a push came to, given the value that was read back."""
    edit = entry.plan.edits[0]
    reply = f"the device's reply: {entry.reply or 'not recorded'}"
    if found == edit.after:
        return replace(entry, outcome=Outcome.APPLIED, detail=f"pushed and read back {edit} ({reply})")
    if may_still_land and not entry.answered:
        return replace(entry, detail=f"{edit.setting} is still {found} ({reply})")
    if entry.reply is None and found == edit.before:
        return replace(entry, outcome=Outcome.NOT_STARTED, detail="the actuator stopped before the write")
    return replace(entry, outcome=Outcome.NOT_APPLIED, detail=f"{edit.setting} reads back as {found} ({reply})")


class Pusher:
    def __init__(
        self,
        pool: Pool,
        drivers: Mapping[tuple[str, str], Driver],
        clock: Callable[[], int],
        settle_time: int,
    ) -> None:
        """`drivers` goes by device and platform. An unanswered write may land until `settle_time` after it began."""
        self._pool = pool
        self._drivers = drivers
        self._clock = clock
        self._settle_time = settle_time

    async def run(self, plan: Plan, permit: Permit, *, may_push: bool) -> PushResult:
        """Reports on the permit's change, first pushing it if that is allowed and has not been done."""
        if len(plan.edits) != 1:
            return PushResult(Outcome.NOT_APPLIED, "the actuator carries out plans of exactly one edit")
        device = plan.edits[0].device
        async with lock_device(self._pool, device) as journal:
            if journal is None:
                return PushResult(Outcome.PENDING, f"a push to {device} is under way")
            blocking = [await self._read_back(journal, entry) for entry in await journal.unsettled()]
            entry = await journal.get(permit.change_id)
            if entry is not None and entry.plan != plan:
                raise PermitError(f"change {permit.change_id} was begun with a different plan")
            if entry is not None and entry.outcome is not Outcome.NOT_STARTED:
                return PushResult(entry.outcome, entry.detail)
            if self._clock() >= permit.expires:
                return PushResult(Outcome.NOT_STARTED, "the permit ran out with nothing pushed")
            if not may_push or (entry is not None and permit.expires <= entry.permit_expires):
                return PushResult(Outcome.PENDING, "nothing has been pushed yet")
            if any(other.outcome is Outcome.PENDING for other in blocking):
                return PushResult(Outcome.PENDING, f"{device} is locked until an earlier push has been read back")
            entry = await self._push(journal, plan, permit)
            return PushResult(entry.outcome, entry.detail)

    def _driver(self, plan: Plan) -> Driver:
        edit = plan.edits[0]
        driver = self._drivers.get((edit.device, edit.platform))
        if driver is None:
            raise DeviceError(f"actuator.devices has no {edit.platform} switch named {edit.device}", answered=True)
        if not driver.supports(edit):
            raise DeviceError(f"the {edit.platform} driver cannot make the edit {edit}", answered=True)
        return driver

    async def _push(self, journal: DeviceJournal, plan: Plan, permit: Permit) -> Entry:
        edit = plan.edits[0]
        entry = Entry(
            change_id=permit.change_id,
            device=edit.device,
            plan=plan,
            approvers=permit.approvers,
            permit_expires=permit.expires,
            started_at=self._clock(),
        )
        try:
            driver = self._driver(plan)
            found = await driver.read(edit)
        except DeviceError as error:
            return await journal.put(replace(entry, outcome=Outcome.NOT_APPLIED, detail=f"nothing pushed: {error}"))
        entry = replace(entry, old_values=[found], started_at=self._clock())
        if found != edit.before:
            detail = f"nothing pushed: {edit.setting} is {found} on the device, and the approver saw {edit.before}"
            return await journal.put(replace(entry, outcome=Outcome.NOT_APPLIED, detail=detail))
        if entry.started_at >= permit.expires:
            return replace(entry, outcome=Outcome.NOT_STARTED, detail="the permit ran out while the device was read")

        await journal.put(entry)
        try:
            await driver.write(edit)
            entry = replace(entry, reply=ACCEPTED, answered=True)
        except DeviceError as error:
            entry = replace(entry, reply=str(error), answered=error.answered)
        return await self._read_back(journal, await journal.put(entry))

    async def _read_back(self, journal: DeviceJournal, entry: Entry) -> Entry:
        # Taken before the read: a write could land between a slow read and a later look at the clock.
        may_still_land = self._clock() < entry.started_at + self._settle_time
        try:
            found = await self._driver(entry.plan).read(entry.plan.edits[0])
        except DeviceError as error:
            return await journal.put(replace(entry, detail=f"cannot read back: {error}"))
        return await journal.put(conclude(entry, found, may_still_land=may_still_land))
