import asyncio
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import grpc
import pytest
from grpc import StatusCode
from pygnmi.client import gNMIclient
from pygnmi.create_gnmi_path import gnmi_path_generator
from pygnmi.spec.v080 import gnmi_pb2, gnmi_pb2_grpc

from grayline.simulator import Shape, SimulatorError
from grayline.simulator.live import Account, LiveFabric

ROW = "sonic-db:/CONFIG_DB/localhost/PORT/Ethernet32"
ADMIN = f"{ROW}/admin_status"


@asynccontextmanager
async def connect(switch):
    trust = grpc.ssl_channel_credentials(await asyncio.to_thread(Path(switch.ca_file).read_bytes))
    async with grpc.aio.secure_channel(switch.address, trust) as channel:
        yield gnmi_pb2_grpc.gNMIStub(channel)


def login(account):
    return [("username", account.username), ("password", account.password)]


def subscribe(stub, switch, target, path, mode="SAMPLE", interval=0, **options):
    subscription = {"path": gnmi_path_generator(path), "mode": mode, "sample_interval": interval}
    request = gnmi_pb2.SubscribeRequest(subscribe={"prefix": {"target": target}, "subscription": [subscription]})
    return stub.Subscribe(iter([request]), metadata=login(switch.read_only), timeout=60, **options)


async def refusal(call):
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        await call
    return caught.value.code()


async def test_pygnmi_shuts_a_port_and_reads_it_back_and_both_ends_log_it():
    with socket.socket(type=socket.SOCK_DGRAM) as logs:
        logs.bind(("127.0.0.1", 0))
        logs.settimeout(60)
        async with LiveFabric(syslog=logs.getsockname()) as live:
            switch = live.endpoints.switches[0]

            def shut():
                target, account = tuple(switch.address.split(":")), switch.read_write
                with gNMIclient(
                    target, account.username, account.password, path_cert=switch.ca_file, override=switch.name
                ) as client:
                    client.set(update=[(ADMIN, '"down"')], encoding="json_ietf")
                    read = client.get(path=[ADMIN], encoding="json_ietf")
                ends = set()
                while len(ends) < 2:
                    if "oper state set from up to down" in (line := logs.recv(2048).decode()):
                        ends.add(line.split()[1])
                return read["notification"][0]["update"][0]["val"], ends

            assert await asyncio.to_thread(shut) == ("down", {"leaf1-r0", "spine1"})
            assert live.admin_state(switch.name, "Ethernet32") == "down"
            assert live.accepted_sets()[switch.name] == 1


@pytest.mark.parametrize(
    ("platform", "target", "path", "encoding"),
    [
        ("sonic", "COUNTERS_DB", "COUNTERS/Ethernet*", "json_ietf"),
        ("cumulus", None, "/interfaces/interface[name=swp1]/state/counters/in-octets", "proto"),
    ],
)
# Closing a stream ends pygnmi's reader thread with an exception.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
async def test_pygnmi_subscribes_and_sees_a_counter_rise(platform, target, path, encoding):
    async with LiveFabric(Shape(hosts_per_unit=2, uplinks=1, platform=platform)) as live:
        switch = live.endpoints.switches[0]
        address, account = tuple(switch.address.split(":")), switch.read_only
        wanted = {"subscription": [{"path": path, "mode": "sample", "sample_interval": 10**9}], "encoding": encoding}

        def first_and_a_later_value():
            with gNMIclient(
                address, account.username, account.password, path_cert=switch.ca_file, override=switch.name
            ) as client:
                stream, values = client.subscribe_stream(wanted, target), []
                while len(set(values)) < 2:
                    for update in stream.get_update(60).get("update", {}).get("update", []):
                        rows = update["val"].values() if target else ()
                        values.append(sum(int(row["SAI_PORT_STAT_IF_IN_OCTETS"]) for row in rows) or update["val"])
                stream.close()
            return values[0], values[-1]

        first, later = await asyncio.to_thread(first_and_a_later_value)
    assert later > first


async def test_sonic_refuses_bad_requests_and_replaces_rows():
    async with LiveFabric() as live, connect(switch := live.endpoints.switches[0]) as stub:

        def write(path, account=switch.read_write, **value):
            request = gnmi_pb2.SetRequest(update=[{"path": gnmi_path_generator(path), "val": value}])
            return stub.Set(request, metadata=login(account))

        down = b'"down"'
        assert await refusal(write(ADMIN, Account("operator", "x"), json_ietf_val=down)) == StatusCode.UNAUTHENTICATED
        assert await refusal(write(ADMIN, switch.read_only, json_ietf_val=down)) == StatusCode.UNKNOWN
        assert await refusal(write(ADMIN, string_val="down")) == StatusCode.UNKNOWN
        assert await refusal(write(ADMIN, json_ietf_val=b'"off"')) == StatusCode.UNKNOWN
        assert await refusal(write("/interfaces", json_ietf_val=b"{}")) == StatusCode.UNIMPLEMENTED
        assert await refusal(subscribe(stub, switch, "", "PORT_TABLE").read()) == StatusCode.UNIMPLEMENTED
        for options in ({"mode": "TARGET_DEFINED"}, {"interval": 10**8}):
            stream = subscribe(stub, switch, "APPL_DB", "PORT_TABLE", **options)
            assert await refusal(stream.read()) == StatusCode.INVALID_ARGUMENT
        assert not any(live.accepted_sets().values())
        await write(ROW, json_ietf_val=b'{"lanes": "0", "speed": "400000"}')
        assert live.admin_state(switch.name, "Ethernet32") == "down"


async def test_on_change_sends_a_lost_neighbour_as_an_empty_row():
    async with LiveFabric() as live, connect(switch := live.endpoints.switches[0]) as stub:
        stream = subscribe(stub, switch, "APPL_DB", "LLDP_ENTRY_TABLE", "ON_CHANGE")
        assert b"node01" in (await stream.read()).update.update[0].val.json_ietf_val
        assert (await stream.read()).sync_response
        live.inject("link_down", switch.name, "Ethernet0")
        assert (await stream.read()).update.update[0].val.json_ietf_val == b'{"Ethernet0":{}}'


async def test_a_restart_drops_streams_and_refuses_connections_until_it_ends():
    async with LiveFabric() as live, connect(switch := live.endpoints.switches[0]) as stub:
        stream = subscribe(stub, switch, "COUNTERS_DB", "COUNTERS/Ethernet*")
        assert b'"etp1"' in (await stream.read()).update.update[0].val.json_ietf_val
        assert (await stream.read()).sync_response
        fault = live.inject("switch_restart", switch.name)
        assert await stream.code() == StatusCode.UNAVAILABLE
        assert await refusal(subscribe(stub, switch, "APPL_DB", "PORT_TABLE").read()) == StatusCode.UNAVAILABLE
        live.clear(fault)
        assert (await subscribe(stub, switch, "APPL_DB", "PORT_TABLE", wait_for_ready=True).read()).HasField("update")


async def test_cumulus_streams_leaves_and_refuses_the_rest():
    async with LiveFabric(Shape(platform="cumulus")) as live, connect(switch := live.endpoints.switches[0]) as stub:
        stream = subscribe(stub, switch, "", "/interfaces/interface[name=swp1]/state/counters/in-octets")
        first, sync, second = [await stream.read() for _ in range(3)]
        assert sync.sync_response
        assert second.update.update[0].val.uint_val > first.update.update[0].val.uint_val
        partial = subscribe(stub, switch, "", "/interfaces/interface[name=swp*]")
        assert await refusal(partial.read()) == StatusCode.INVALID_ARGUMENT
        for call, request in ((stub.Get, gnmi_pb2.GetRequest()), (stub.Set, gnmi_pb2.SetRequest())):
            assert await refusal(call(request, metadata=login(switch.read_write))) == StatusCode.UNIMPLEMENTED


async def test_exporters_and_slurm_answer_over_http():
    async with LiveFabric() as live, aiohttp.ClientSession() as session:
        page = await session.get(live.endpoints.hosts[0].urls["rdma"])
        assert 'netdev="enp26s0np0"' in await page.text()
        slurm = live.endpoints.slurm
        url = f"{slurm.url}/slurm/{slurm.version}/jobs"
        assert (await session.get(url)).status == 401
        headers = {"X-SLURM-USER-NAME": slurm.account.username, "X-SLURM-USER-TOKEN": slurm.account.password}
        jobs = (await (await session.get(url, headers=headers)).json())["jobs"]
        assert [job["nodes"] for job in jobs] == ["node[01-02]", "node[03-06]", "node[07-08]"]


def test_syslog_needs_a_loopback_address():
    with pytest.raises(SimulatorError, match="loopback"):
        LiveFabric(syslog=("not an address", 514))
