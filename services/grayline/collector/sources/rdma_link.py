"""The output of `rdma link -j`: which netdev each RDMA device belongs to."""

from grayline.collector.sources.base import UNTIMED, DecodeError, Sink, parse_json
from grayline.collector.sources.spelling import rdma_port
from grayline.model.facts import Alias


class RdmaLinkDecoder:
    def __init__(self, device: str) -> None:
        self._device = device

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        links = parse_json(payload)
        if not isinstance(links, list) or not all(isinstance(link, dict) for link in links):
            raise DecodeError("not the output of `rdma link -j`: expected a list of objects")
        sink.facts(
            Alias(UNTIMED, self._device, str(link["netdev"]), rdma_port(str(link["ifname"]), link.get("port")))
            for link in links
            if link.get("ifname") and link.get("netdev")
        )
