"""Moves open changes on. It keeps nothing in memory that a restart would miss."""

import asyncio
import logging
from contextlib import suppress

from grayline.model.changes import Change, State
from grayline.model.clock import MINUTE, SECOND, TICK, to_millis
from grayline.model.errors import GraylineError
from grayline.model.incidents import Expectation
from grayline.model.permits import Permit, PermitError, PermitSigner
from grayline.model.pushes import Outcome, PushResult
from grayline.protocols.actuator import ActuatorClient
from grayline.protocols.dedup import DedupClient
from grayline.remediation import machine
from grayline.remediation.actions import ACTIONS
from grayline.remediation.desk import Desk, Step
from grayline.remediation.guards import Situation
from grayline.runtime.health import Heartbeat
from grayline.runtime.settings.remediation import RemediationSettings
from grayline.runtime.tracing import span

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 0.5
# Past the permit's life: time for the write itself, and for BGP's default hold timer to run out.
_SYMPTOMS_WITHIN = 4 * MINUTE
# How long the actuator may leave the outcome of a push unknown.
_PUSH_PATIENCE = 5 * MINUTE


class Conductor:
    def __init__(
        self,
        desk: Desk,
        dedup: DedupClient,
        actuator: ActuatorClient,
        signer: PermitSigner,
        settings: RemediationSettings,
    ) -> None:
        self._desk = desk
        self._dedup = dedup
        self._actuator = actuator
        self._signer = signer
        self._permit_life = settings.permit_seconds * SECOND
        self._verify_time = settings.verify_seconds * SECOND
        self._started = desk.clock()

    async def run(self, heartbeat: Heartbeat) -> None:
        """One task to a change, so that a slow device holds up no other."""
        running: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                for change_id in [change_id for change_id, task in running.items() if task.done()]:
                    running.pop(change_id).result()
                situation = await self._desk.situation(self._desk.ledger)
                for change in situation.changes:
                    if not change.state.ended and change.id not in running:
                        running[change.id] = asyncio.create_task(self._attend(change, situation))
                heartbeat()
                await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            for task in running.values():
                task.cancel()
            await asyncio.gather(*running.values(), return_exceptions=True)

    async def _attend(self, change: Change, situation: Situation) -> None:
        match change.state:
            case State.PROPOSED:
                await self._step_if_due(change, situation, machine.review)
            case State.AWAITING_APPROVAL:
                await self._step_if_due(change, situation, lambda change, at: machine.expire(change, at.now))
            case State.APPROVED if machine.begin_push(change, situation).state is State.APPLYING:
                with span("push"):
                    await self._push(change)
            case State.APPROVED:
                await self._step_if_due(change, situation, _short_of_push)
            case State.APPLYING:
                await self._ask_actuator(change, first_call=False)
            case State.VERIFYING:
                await self._step_if_due(change, situation, self._verify)

    async def _step_if_due(self, change: Change, situation: Situation, step: Step) -> None:
        """Tries the step without the lock first, since most rounds have nothing to do."""
        if step(change, situation) is not change:
            await self._desk.advance(change, step)

    def _verify(self, change: Change, situation: Situation) -> Change:
        # After a restart the view needs its time to load, however long ago the push was.
        give_up_at = max(to_millis(change.updated_at), self._started) + self._verify_time
        return machine.verify(change, situation.view, situation.now, give_up_at)

    async def _push(self, change: Change) -> None:
        if not await self._clear_with_dedup(change):
            return
        # Only the call that stores `applying` goes on to push. Everyone else, a restart included, only asks.
        reserved = await self._desk.advance(change, machine.begin_push)
        if reserved is not None and reserved.state is State.APPLYING:
            await self._ask_actuator(reserved, first_call=True)
        else:
            await self._withdraw_if_unpushed(change.id)

    async def _clear_with_dedup(self, change: Change) -> bool:
        try:
            if change.cause is not None:
                # Asked, not taken from the topic: after a restart the resolution may still be in the backlog.
                incident = await self._dedup.incident(change.cause.incident_id)
                if machine.recommended(incident) != change.action:
                    await self._desk.advance(change, lambda same, at: machine.follow_incident(same, incident, at.now))
                    return False
            now, action = self._desk.clock(), ACTIONS[change.action.kind]
            kinds, transient = list(action.symptoms), not action.removes_link
            until = now + self._permit_life + _SYMPTOMS_WITHIN
            await self._dedup.expect(Expectation(change.id, change.places, kinds, now - TICK, until, transient))
        except GraylineError as error:
            log.warning("%s waits for dedup: %s", change.id, error)
            cause = "dedup has not confirmed the incident and the symptoms to expect"
            await self._desk.advance(change, lambda same, at: machine.wait(same, cause, at.now))
            return False
        return True

    async def _ask_actuator(self, change: Change, *, first_call: bool) -> None:
        assert change.plan is not None
        assert change.push_started_at is not None
        assert change.expires_at is not None
        permit = Permit(
            change_id=change.id,
            plan_hash=change.approvals[0].plan_hash,
            approvers=[approval.by for approval in change.approvals],
            expires=min(to_millis(change.push_started_at) + self._permit_life, to_millis(change.expires_at)),
        )
        call = self._actuator.apply if first_call else self._actuator.settle
        try:
            result = await call(change.plan, *self._signer.sign(permit))
        except GraylineError as error:
            log.warning("%s: %s", change.id, error)
            refused = first_call and isinstance(error, PermitError)
            result = PushResult(Outcome.NOT_APPLIED if refused else Outcome.PENDING, str(error))
        if result.outcome is Outcome.NOT_STARTED and self._desk.clock() < permit.expires:
            # The actuator's clock is ahead of ours. Trying again at once would only fill the audit trail.
            result = PushResult(Outcome.PENDING, result.detail)
        give_up_at = max(to_millis(change.push_started_at), self._started) + _PUSH_PATIENCE
        await self._desk.advance(change, lambda same, at: machine.record_push(same, result, at.now, give_up_at))
        if result.outcome is Outcome.NOT_APPLIED:
            await self._withdraw_if_unpushed(change.id)

    async def _withdraw_if_unpushed(self, change_id: str) -> None:
        """Lets a real fault on the link page again at once. If this fails, the expectation runs out by itself."""
        change = await self._desk.ledger.get(change_id)
        if change is not None and change.state.ended and change.applied is False:
            with suppress(GraylineError):
                await self._dedup.withdraw(change_id)


def _short_of_push(change: Change, situation: Situation) -> Change:
    """Stores a denial, an expiry or a wait, but no reservation: dedup has not been told yet."""
    after = machine.begin_push(change, situation)
    return change if after.state is State.APPLYING else after
