"""Our own gRPC reader, against grpcio's server and Go's."""

import asyncio
import struct
from contextlib import aclosing, asynccontextmanager, closing

import grpc
import pytest
from hyperframe.frame import DataFrame, HeadersFrame, PingFrame, SettingsFrame
from hypothesis import given
from hypothesis import strategies as st

from grayline.local import tools
from grayline.local.processes import LOOPBACK, free_port
from grayline.protocols import grpc_streams
from grayline.protocols.grpc_framing import Data, FrameSorter, MessageSplitter
from grayline.protocols.grpc_streams import CallError, StreamChannel
from tests.support.peers import running_peer


def in_pieces(data, cuts):
    ends = sorted(cut % (len(data) + 1) for cut in cuts)
    return [data[start:end] for start, end in zip([0, *ends], [*ends, len(data)], strict=True)]


cuts = st.lists(st.integers(0, 100_000), max_size=5)


@given(st.lists(st.binary(max_size=20)), cuts)
def test_messages_come_whole_however_the_stream_is_cut(messages, cuts):
    stream, splitter = b"".join(struct.pack(">BI", 0, len(each)) + each for each in messages), MessageSplitter()
    assert [message for piece in in_pieces(stream, cuts) for message in splitter.feed(piece)] == messages


data_frames = st.builds(
    DataFrame,
    st.sampled_from([1, 3]),
    st.sampled_from([b"", b"a", b"bc" * 4500]),
    pad_length=st.integers(0, 3),
    flags=st.sampled_from([(), (), ("END_STREAM",), ("PADDED",), ("PADDED", "END_STREAM")]),
)


@given(st.lists(data_frames | st.just(PingFrame())), cuts)
def test_sorting_frames_loses_nothing_that_they_say(frames, cuts):
    expected, found, sorter = [], [], FrameSorter()
    for frame in frames:
        if isinstance(frame, DataFrame):
            padding = (frame.pad_length + 1) * ("PADDED" in frame.flags)
            frame.pad_length = max(padding - 1, 0)
            expected.append((frame.stream_id, frame.data, padding))
            expected += [DataFrame(frame.stream_id, flags=["END_STREAM"]).serialize()] * ("END_STREAM" in frame.flags)
        else:
            expected.append(frame.serialize())
    for piece in in_pieces(b"".join(frame.serialize() for frame in frames), cuts):
        for each in sorter.feed(piece):
            found += [(each.stream, body, each.padding) for body in each.pieces] if isinstance(each, Data) else [each]
    assert found == expected


@pytest.fixture(params=[0, 0.02], ids=["at once", "gathered"])
def gather_seconds(request, monkeypatch):
    monkeypatch.setattr(grpc_streams, "_PROMPT_SECONDS", 0)
    return request.param


@asynccontextmanager
async def channel_to(answer, gather_seconds=0):
    server = grpc.aio.server()
    handlers = {"Talk": grpc.stream_stream_rpc_method_handler(answer)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("t.T", handlers)])
    port = server.add_insecure_port(f"{LOOPBACK}:0")
    await server.start()
    try:
        with closing(StreamChannel(f"{LOOPBACK}:{port}", None, None, gather_seconds)) as channel:
            yield channel
    finally:
        await server.stop(None)


async def test_large_messages_both_ways_outlast_the_windows_and_end_with_their_status(gather_seconds):
    async def echo(requests, context):
        request = await anext(requests)
        for _ in range(15):
            yield request
        await context.abort(grpc.StatusCode.NOT_FOUND, "no such path: é 100%")

    request, received = bytes(range(256)) * 14_000, []

    async def read():
        async for messages in channel.stream("/t.T/Talk", request):
            received.extend(message == request for message in messages)

    async with channel_to(echo, gather_seconds) as channel:
        outcomes = await asyncio.gather(read(), read(), return_exceptions=True)
    assert received == [True] * 30
    assert list(map(str, outcomes)) == ["NOT_FOUND: no such path: é 100%"] * 2


async def test_a_call_that_is_closed_ends_at_the_server_and_leaves_the_connection_usable():
    ended = asyncio.Queue()

    async def for_ever(requests, context):
        peer = context.peer()
        try:
            while True:
                yield b"x" * 100_000
        finally:
            ended.put_nowait(peer)

    async with channel_to(for_ever) as channel:
        peers = set()
        for _ in range(3):
            async with aclosing(channel.stream("/t.T/Talk", b"")) as answers:
                await anext(answers)
            peers.add(await ended.get())
            channel.drop_if_silent(3600)
        assert len(peers) == 1

        channel.drop_if_silent(0)
        async with aclosing(channel.stream("/t.T/Talk", b"")) as answers:
            await anext(answers)
        assert await ended.get() not in peers


@asynccontextmanager
async def channel_hearing(frames, gather_seconds):
    """Its server answers the first call with these, and hangs up."""

    async def answer(reader, writer):
        await reader.readuntil(b"the request")
        status_200 = HeadersFrame(1, b"\x88", flags=["END_HEADERS"])
        writer.write(b"".join(frame.serialize() for frame in (SettingsFrame(), status_200, *frames)))
        writer.close()

    async with await asyncio.start_server(answer, LOOPBACK, 0) as server:
        address = f"{LOOPBACK}:{server.sockets[0].getsockname()[1]}"
        with closing(StreamChannel(address, None, None, gather_seconds)) as channel:
            yield channel


async def test_what_was_gathered_when_the_connection_ends_is_not_lost(monkeypatch):
    monkeypatch.setattr(grpc_streams, "_PROMPT_SECONDS", 0)
    async with channel_hearing([DataFrame(1, b"\0\0\0\0\4last")], 3600) as channel:
        answers = channel.stream("/t.T/Talk", b"the request")
        assert await anext(answers) == [b"last"]
        with pytest.raises(CallError, match="UNAVAILABLE"):
            await anext(answers)


async def test_a_server_that_ignores_flow_control_is_left(monkeypatch):
    monkeypatch.setattr(grpc_streams, "_STREAM_WINDOW", 10_000)
    async with channel_hearing([DataFrame(1, bytes(10_001))], 0) as channel:
        with pytest.raises(CallError, match="more than flow control allows"):
            await anext(channel.stream("/t.T/Talk", b"the request"))


async def test_a_server_that_speaks_no_http2_is_unavailable():
    async def greet(_reader, writer):
        writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(greet, LOOPBACK, 0) as server:
        channel = StreamChannel(f"{LOOPBACK}:{server.sockets[0].getsockname()[1]}", None, None)
        with closing(channel), pytest.raises(CallError, match="UNAVAILABLE"):
            await anext(channel.stream("/t.T/Talk", b""))


async def test_a_server_written_in_go_streams_and_refuses(tmp_path):
    """Most switches' gNMI servers are. etcd confirms a watch on a stream that stays open, as a subscription does."""
    port = free_port()
    url = f"http://{LOOPBACK}:{port}"
    flags = (
        f"--listen-client-urls={url} --advertise-client-urls={url} --listen-peer-urls=http://{LOOPBACK}:{free_port()}"
    )
    watch_key_k = b"\x0a\x03\x0a\x01k"
    with (
        running_peer([tools.etcd(), f"--data-dir={tmp_path}/etcd", *flags.split()], tmp_path / "log", port=port),
        closing(StreamChannel(f"{LOOPBACK}:{port}", None, None)) as channel,
    ):
        async with aclosing(channel.stream("/etcdserverpb.Watch/Watch", watch_key_k)) as answers:
            [created] = await anext(answers)
            assert created.endswith(b"\x18\x01")
            with pytest.raises(CallError, match="UNIMPLEMENTED"):
                await anext(channel.stream("/gnmi.gNMI/Subscribe", b""))
