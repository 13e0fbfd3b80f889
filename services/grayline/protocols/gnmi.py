"""gNMI over gRPC: channels, credentials, paths and Subscribe."""

import base64
import re
from collections.abc import AsyncGenerator, Iterable, Sequence
from pathlib import Path
from typing import Any

import grpc
import msgspec
from pygnmi.spec.v080 import gnmi_pb2

from grayline.model.errors import InputError
from grayline.protocols.grpc_framing import MAX_MESSAGE_BYTES
from grayline.protocols.grpc_streams import StreamChannel

__all__ = ["Endpoint", "format_path", "gnmi_pb2", "make_path", "open_channel", "parse_path", "subscribe"]

# gRPC servers drop a client that pings more often than every five minutes.
_KEEPALIVE_MILLISECONDS = 360_000

_KEY = re.compile(r"\[([^\]=]+)=((?:[^\]\\]|\\.)*)\]")
_ELEMENT = re.compile(rf"([^/\[\]]+)((?:{_KEY.pattern})*)(?:/|$)")


class Endpoint(msgspec.Struct, frozen=True, kw_only=True):
    """Where a gNMI server is and how to log in. TLS is on and verified unless `plaintext` is set."""

    address: str
    plaintext: bool = False
    # Without `ca_file` the system's roots are trusted. A self-signed switch certificate can be its own CA file.
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    # The name to expect in the server's certificate, when it is not the host in `address`.
    server_name: str | None = None
    username: str | None = None
    password: str | None = None

    def __repr__(self) -> str:
        return f"Endpoint({self.address})"

    def metadata(self) -> tuple[tuple[str, str], ...]:
        """Credentials for each call, in both forms: SONiC reads the plain pair, Cumulus 5.13 only the header."""
        if self.username is None:
            return ()
        password = self.password or ""
        header = ("authorization", "Basic " + base64.b64encode(f"{self.username}:{password}".encode()).decode())
        pair = self.username + password
        if not (pair.isascii() and pair.isprintable()):  # gRPC refuses other text in metadata
            return (header,)
        return ("username", self.username), ("password", password), header


def open_channel(endpoint: Endpoint) -> grpc.aio.Channel:
    """A channel that connects on first use. The caller closes it, and passes `endpoint.metadata()` to each call."""
    options: list[tuple[str, int | str]] = [
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.keepalive_time_ms", _KEEPALIVE_MILLISECONDS),
        ("grpc.max_reconnect_backoff_ms", 10_000),
        ("grpc.enable_http_proxy", 0),
    ]
    if endpoint.plaintext:
        return grpc.aio.insecure_channel(endpoint.address, options)
    if (endpoint.cert_file is None) != (endpoint.key_file is None):
        raise InputError(f"{endpoint.address}: a client certificate needs both cert_file and key_file")
    if endpoint.server_name:
        options.append(("grpc.ssl_target_name_override", endpoint.server_name))
    credentials = grpc.ssl_channel_credentials(
        _read_pem(endpoint.ca_file), _read_pem(endpoint.key_file), _read_pem(endpoint.cert_file)
    )
    return grpc.aio.secure_channel(endpoint.address, credentials, options)


def _read_pem(path: str | None) -> bytes | None:
    if path is None:
        return None
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if b"-----BEGIN " not in content:
        raise InputError(f"{path}: not a PEM file")
    return content


def parse_path(text: str, *, origin: str = "", target: str = "") -> Any:
    """A `gnmi_pb2.Path` from `/a/b[key=value]/c`. A key's value may hold `/`, and `]` after a backslash."""
    path = gnmi_pb2.Path(origin=origin, target=target)
    position = 1 if text.startswith("/") else 0
    while position < len(text):
        match = _ELEMENT.match(text, position)
        if match is None:
            raise InputError(f"gNMI path {text!r} is malformed at character {position + 1}")
        keys = {key: re.sub(r"\\(.)", r"\1", value) for key, value in _KEY.findall(match[2])}
        path.elem.add(name=match[1], key=keys)
        position = match.end()
    return path


def make_path(names: Iterable[str], *, origin: str = "", target: str = "") -> Any:
    """A `gnmi_pb2.Path` of elements without keys, each taken literally."""
    return gnmi_pb2.Path(origin=origin, target=target, elem=[gnmi_pb2.PathElem(name=name) for name in names])


def format_path(path: Any) -> str:
    def keys(element: Any) -> str:
        escaped = {key: re.sub(r"([\]\\])", r"\\\1", value) for key, value in element.key.items()}
        return "".join(f"[{key}={escaped[key]}]" for key in sorted(escaped))

    return "/" + "/".join(element.name + keys(element) for element in path.elem)


def subscribe(
    channel: StreamChannel,
    endpoint: Endpoint,
    paths: Sequence[str],
    *,
    interval_seconds: float | None,
    target: str = "",
    encoding: str = "PROTO",
    origin: str = "",
    heartbeat_seconds: float = 0,
) -> AsyncGenerator[list[bytes], None]:
    """Serialized SubscribeResponses, sampled, or on change if there is no interval. Raises CallError.

    With a heartbeat, the device is asked to send an unchanged value only that often.
    """
    mode = "ON_CHANGE" if interval_seconds is None else "SAMPLE"
    nanoseconds = round((interval_seconds or 0) * 1e9)
    wanted = gnmi_pb2.SubscriptionList(
        prefix=gnmi_pb2.Path(target=target, origin=origin),
        mode="STREAM",
        encoding=encoding,
        subscription=[
            gnmi_pb2.Subscription(
                path=parse_path(path),
                mode=mode,
                sample_interval=nanoseconds,
                suppress_redundant=bool(heartbeat_seconds and nanoseconds),
                heartbeat_interval=round(heartbeat_seconds * 1e9),
            )
            for path in paths
        ],
    )
    request = gnmi_pb2.SubscribeRequest(subscribe=wanted).SerializeToString()
    return channel.stream("/gnmi.gNMI/Subscribe", request, endpoint.metadata())
