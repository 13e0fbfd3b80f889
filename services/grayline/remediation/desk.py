"""Runs the state machine against the ledger: every step is read, decided and stored under the ledger's lock."""

from collections.abc import Callable

from grayline.model.changes import Change, Decision, DecisionError
from grayline.model.errors import InputError
from grayline.model.evidence import Action
from grayline.model.incidents import Incident
from grayline.model.topology import TopologyView
from grayline.remediation import machine
from grayline.remediation.guards import DOUBT, Situation
from grayline.remediation.ledger import Ledger, locked
from grayline.remediation.policy_file import PolicyFile
from grayline.runtime.database import Pool

Step = Callable[[Change, Situation], Change]


class Desk:
    def __init__(self, pool: Pool, policy_file: PolicyFile, clock: Callable[[], int]) -> None:
        self.view = TopologyView()
        self.ledger = Ledger(pool)
        self.clock = clock
        self._pool = pool
        self._policy_file = policy_file

    async def situation(self, ledger: Ledger) -> Situation:
        # Twice over, since the view lags the clock; a view that lags by anything like that much allows nothing.
        changes = await ledger.open_or_ended_since(self.clock() - 2 * DOUBT)
        try:
            policy, problem = self._policy_file.read(), ""
        except InputError as error:
            policy, problem = None, str(error)
        return Situation(now=self.clock(), view=self.view, policy=policy, policy_error=problem, changes=changes)

    async def advance(self, seen: Change, step: Step) -> Change | None:
        """Takes one step, unless someone else has moved the change on since it was `seen`."""
        async with locked(self._pool) as ledger:
            change = await ledger.get(seen.id)
            if change is None or change.revision != seen.revision:
                return None
            return await ledger.save(change, step(change, await self.situation(ledger)))

    async def hear(self, incident: Incident) -> None:
        async with locked(self._pool) as ledger:
            if not await ledger.is_news(incident):
                return
            for change in await ledger.of_incident(incident.id):
                await ledger.save(change, machine.follow_incident(change, incident, self.clock()))
            proposal = machine.propose_for_incident(incident, self.clock())
            if proposal is not None and await ledger.get(proposal.id) is None:
                await ledger.save(None, proposal)

    async def propose(self, person: str, request_id: str, action: Action, note: str) -> Change:
        async with locked(self._pool) as ledger:
            proposal = machine.propose_for_person(person, request_id, action, note, self.clock())
            if (earlier := await ledger.get(proposal.id)) is not None:
                return earlier
            await ledger.save(None, proposal, person)
            return await ledger.save(proposal, machine.review(proposal, await self.situation(ledger)))

    async def decide(self, change_id: str, decision: Decision) -> Change | None:
        """None if there is no such change. A decision that does not count is audited, then raised."""
        async with locked(self._pool) as ledger:
            if (change := await ledger.get(change_id)) is None:
                return None
            try:
                return await ledger.save(change, machine.decide(change, decision, self.clock()), decision.person)
            except DecisionError as error:
                refusal = error
                detail = f"{'approval' if decision.approve else 'rejection'} refused: {error}"
                await ledger.audit(change, decision.person, "refused", detail, self.clock())
        raise refusal
