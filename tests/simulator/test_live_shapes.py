import aiohttp

from grayline.simulator import Shape
from grayline.simulator.live import LiveFabric


async def test_an_amd_infiniband_fabric_serves_its_hosts_and_storage_but_no_switch():
    shape = Shape(hosts_per_unit=2, gpu="amd", network="infiniband")
    async with LiveFabric(shape) as live, aiohttp.ClientSession() as session:

        async def page(url):
            async with session.get(url, raise_for_status=True) as response:
                return await response.text()

        live.inject("storage_health", "storage1", "management")
        live.inject("host_hardware", "node01", "psu1")
        urls, (storage,) = live.endpoints.hosts[0].urls, live.endpoints.storage
        assert not live.endpoints.switches
        assert "amd_gpu_xgmi_link_rx" in await page(urls["amd"])
        assert "node_infiniband_port_transmit_wait_total" in await page(urls["node"])
        assert 'idrac_power_supply_health{id="1",status="Critical"} 2' in await page(urls["idrac"])
        assert 'storage_system_health{component="management"} 2' in await page(storage.urls["storage"])
