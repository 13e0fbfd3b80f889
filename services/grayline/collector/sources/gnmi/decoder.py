"""Hands each notification to the reader of its dialect."""

from google.protobuf.message import DecodeError as ProtobufError

from grayline.collector.sources.base import DecodeError, Sink
from grayline.collector.sources.gnmi import wire
from grayline.collector.sources.gnmi.openconfig import OpenConfigReader
from grayline.collector.sources.gnmi.sonic import SonicReader, database_path


class GnmiDecoder:
    def __init__(self, device: str) -> None:
        self._openconfig = OpenConfigReader(device)
        self._sonic = SonicReader(device)

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        try:
            self._decode(payload, sink)
        except (ProtobufError, UnicodeDecodeError) as error:
            raise DecodeError("not a gNMI SubscribeResponse") from error

    def _decode(self, payload: bytes, sink: Sink) -> None:
        response = wire.Response.FromString(payload)
        notification = response.update
        updates = notification.update
        prefix, paths, values, deletes = notification.prefix, updates.path[:], updates.val[:], notification.delete[:]
        if len(paths) != len(values) or b"" in values:
            paths, values = wire.aligned_updates(payload)
        if not (paths or deletes):
            if response.error:
                raise DecodeError("the device sent a gNMI error in place of data")
            if not (response.sync_response or response.HasField("update")):
                raise DecodeError("not a gNMI SubscribeResponse")
            return
        reader = self._sonic if database_path(prefix, (paths or deletes)[0]) else self._openconfig
        for path in deletes:
            reader.delete(prefix, path, sink)
        if paths:
            reader.update(prefix, paths, values, wire.stamp_millis(notification.timestamp), sink)
