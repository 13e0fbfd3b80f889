"""However reports come and go, the cables are those that the present reports give when taken in turn."""

from hypothesis import given, settings
from hypothesis import strategies as st

from grayline.model.names import Place
from grayline.model.telemetry.facts import Neighbour
from grayline.topology.cabling import Cabling, ResolvedReport

DEVICES, PORTS = "abc", ("1", "2")


@st.composite
def claims_of_a_device(draw):
    device, claims = draw(st.sampled_from(DEVICES)), []
    for port, planned in draw(st.lists(st.tuples(st.sampled_from(PORTS), st.booleans()), unique=True)):
        far = Place(draw(st.sampled_from(DEVICES.replace(device, ""))), draw(st.sampled_from([*PORTS, None])))
        report = Neighbour(draw(st.integers(1, 3)), device, port, far.device, far.component or "", planned=planned)
        claims.append(ResolvedReport(report, Place(device, port), far))
    return device, claims


def taken_in_turn(claims):
    """Each as (near, far). A later claim takes its ports from earlier ones, unless it adds nothing to one."""
    cables = []
    for claim in sorted(claims, key=ResolvedReport.weight):
        told = {far for one, other in cables for near, far in ((one, other), (other, one)) if near == claim.near}
        if not any(claim.far in (far, Place(far.device)) for far in told):
            cables = [cable for cable in cables if set(cable).isdisjoint(claim.ports())] + [(claim.near, claim.far)]
    return sorted(pair for one, other in cables for pair in ((one, other), (other, one)))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.lists(claims_of_a_device(), max_size=3).map(dict), max_size=6))
def test_after_every_change(changes):
    cabling, present = Cabling(), {}
    for change in changes:
        before = {device: cabling.cables(device) for device in DEVICES}
        changed = cabling.replace(change.items())
        present |= change
        expected = taken_in_turn([claim for own in present.values() for claim in own])
        assert [cable for device in DEVICES for cable in cabling.cables(device)] == expected
        assert cabling.peers == {near: far for near, far in expected if near.component}
        assert changed == {device for device in DEVICES if cabling.cables(device) != before[device]}
