"""Our own gRPC reader, against grpcio's server and Go's."""

import asyncio
import struct
from contextlib import aclosing, asynccontextmanager, closing

import grpc
import pytest
from hyperframe.frame import DataFrame, Frame, PingFrame
from hypothesis import given
from hypothesis import strategies as st

from grayline.local import tools
from grayline.local.processes import LOOPBACK, free_port
from grayline.protocols.grpc_framing import DataJoiner, MessageSplitter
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


def meaning(data):
    """Each byte of data with its stream, and every flag and other frame, in order."""
    said, rest = [], memoryview(data)
    while rest:
        frame, length = Frame.parse_frame_header(rest[:9])
        assert length <= 16_384
        frame.parse_body(rest[9 : 9 + length])
        rest = rest[9 + length :]
        if not isinstance(frame, DataFrame) or frame.flags:
            said.append(frame.serialize())
        elif said and said[-1][0] == frame.stream_id and isinstance(said[-1], list):
            said[-1][1] += frame.data
        else:
            said.append([frame.stream_id, frame.data])
    return said


bodies = st.sampled_from([b"a", b"bc" * 4500])
data_frames = st.builds(DataFrame, st.sampled_from([1, 3]), bodies, flags=st.sampled_from([(), (), ("END_STREAM",)]))


@given(st.lists(data_frames | st.just(PingFrame())), cuts)
def test_joining_frames_changes_nothing_that_they_say(frames, cuts):
    sent, joiner = b"".join(frame.serialize() for frame in frames), DataJoiner()
    assert meaning(b"".join(map(joiner.feed, in_pieces(sent, cuts)))) == meaning(sent)


@asynccontextmanager
async def channel_to(answer):
    server = grpc.aio.server()
    handlers = {"Talk": grpc.stream_stream_rpc_method_handler(answer)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("t.T", handlers)])
    port = server.add_insecure_port(f"{LOOPBACK}:0")
    await server.start()
    try:
        with closing(StreamChannel(f"{LOOPBACK}:{port}", None, None)) as channel:
            yield channel
    finally:
        await server.stop(None)


async def test_large_messages_both_ways_outlast_the_windows_and_end_with_their_status():
    async def echo(requests, context):
        request = await anext(requests)
        for _ in range(15):
            yield request
        await context.abort(grpc.StatusCode.NOT_FOUND, "no such path: é 100%")

    request, received = bytes(range(256)) * 14_000, []

    async def read():
        async for messages in channel.stream("/t.T/Talk", request):
            received.extend(message == request for message in messages)

    async with channel_to(echo) as channel:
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
