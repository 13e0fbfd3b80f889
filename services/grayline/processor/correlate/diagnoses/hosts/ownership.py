"""Sends a fault that can strike any machine to the network team when the machine is a switch."""

import msgspec

from grayline.model.findings import Finding
from grayline.model.kinds import Kind
from grayline.model.names import Place
from grayline.processor.correlate.case import Case, subject
from grayline.processor.correlate.fabric import Fabric


class _SwitchCase(Case):
    def finding(self) -> Finding:
        return msgspec.structs.replace(super().finding(), team="network")


def is_switch(fabric: Fabric, device: str) -> bool:
    return device not in fabric.graph.hosts and bool(fabric.graph.tier(device) or fabric.sessions.of(device))


def device_case(fabric: Fabric, kind: Kind, aspect: str, device: str, since: int) -> Case:
    place = Place(device)
    return (_SwitchCase if is_switch(fabric, device) else Case)(fabric, kind, [place], since, [subject(aspect, place)])
