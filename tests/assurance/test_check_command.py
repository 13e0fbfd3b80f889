"""From files and captures to the report in each of its forms."""

import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from grayline.simulator import Shape, Simulation, capture_lines
from tests.assurance.samples import INVENTORY, MASTER, MLNX_QOS, STANDBY, nccl_test, saquery, write_test


def simulated(files, kind=None, **shape):
    simulation = Simulation(Shape(**{"units": 1, "drives_per_host": 1, "gpus_per_host": 2} | shape))
    # A link or a session must be seen up before it can be missed.
    onset = {"at": simulation.now + 15_000} if kind in ("link_down", "session_down") else {"standing": True}
    fault = simulation.inject(kind, **onset) if kind else None
    lines = map(json.dumps, capture_lines(simulation, 50_000))
    return files({"capture.jsonl": "\n".join(lines)}), fault


def test_sixteen_host_links_and_twelve_uplinks_report_1_33(grayline, files):
    folder, _ = simulated(files, hosts_per_unit=16, rails=1, spines=4, uplinks=3)
    run = grayline("check", folder)
    assert run.status == 0
    assert "worst 1.33:1" in run.out
    run = grayline("check", folder, files({"limit.yaml": "defaults: {max_blocking: 1:1}"}) / "limit.yaml", "--json")
    assert (run.status, run.blamed()) == (1, {"blocking": ["leaf1-r0"]})


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        ("link_degraded", "errors"),
        ("link_down", "link-state"),
        ("session_down", "bgp"),
        ("speed_degraded", "speed"),
        ("mtu_mismatch", "mtu"),
        ("qos_mismatch", "roce-marking"),
        ("miswired_rail", "cabling"),
        ("version_drift", "versions"),
    ],
)
def test_the_simulators_faults_are_found_through_its_telemetry(grayline, files, kind, check):
    folder, fault = simulated(files, kind, units=2 if kind == "session_down" else 1)
    run = grayline("check", folder, "--json", "--only", check)
    assert run.status == 1
    assert run.blamed()[check][0].partition(":")[0] in {cause.device for cause in fault.truth.root_cause}


@pytest.mark.parametrize("shape", [{"platform": "cumulus"}, {"bgp": "numbered"}, {"network": "infiniband"}], ids=str)
def test_a_healthy_simulated_fabric_passes(grayline, files, shape):
    run = grayline("check", simulated(files, unused_ports=2, management_port=True, **shape)[0], "--json")
    assert (run.status, run.json["status"], run.blamed()) == (0, "passed", {})


@pytest.mark.parametrize(
    ("name", "blamed"),
    [
        ("24-healthy", {}),
        ("11-mtu-mismatch", {"mtu": ["su1-rail0:Ethernet52"]}),
        ("13-miswired-rail", {"rails": ["gpu-a010:enp26s0np0", "gpu-a010:enp77s0np0"]}),
        ("14-version-drift", {"versions": ["node03:enp60s0np0"]}),
    ],
)
def test_practice_captures(grayline, shared, name, blamed):
    run = grayline("check", shared / f"captures/practice/{name}.jsonl.xz", "--json")
    assert (run.status, run.blamed()) == (int(bool(blamed)), blamed)


def test_a_real_infiniband_fabric(grayline, shared):
    run = grayline("check", shared / "samples/host/ibnetdiscover/topology-ndr.txt", "--json")
    structure = run.json["structure"]
    assert [structure[key] for key in ("switches", "leaves", "spines", "host_links")] == [40, 31, 9, 542]
    assert run.blamed()["rails"] == ["b08-p1-dgx-08-c01:HCA-5", "b08-p1-dgx-08-c01:HCA-6"]
    # The 32nd leaf is missing, which leaves the hosts of one unit without their third rail.
    assert [nic.partition(":")[2] for nic in run.blamed()["link-state"]] == ["HCA-5"] * 10


def test_write_tests_name_the_slowest_node_and_rail(grayline, files):
    runs = {f"node{n}-ib_write_bw.txt": write_test("mlx5_0", 390) + write_test("mlx5_1", 388) for n in (1, 2)}
    runs["node3/perftest.log"] = write_test("mlx5_0", 780, title="RDMA_Write Bidirectional BW Test")
    runs["node3/perftest2.log"] = write_test("mlx5_1", 23_000, unit="MB")
    check = grayline("check", files(runs), "--json").check("ib-write-bw")
    assert check["summary"] == "1 problem; slowest node node3, slowest rail mlx5_1"
    assert check["problems"][0]["text"] == "node3:mlx5_1 on rail mlx5_1 writes 193 Gb/s, where its peers reach 389 Gb/s"


def test_collective_tests_name_the_slowest_node_and_rail(grayline, files):
    pairs = [["node1", "node2"], ["node3", "node4"], ["node2", "node3"], ["node4", "node1"]]
    runs = {
        f"{nic}.log": "".join(
            nccl_test(pair, 30 if nic == slow and "node2" in pair else 48, nic, lead) for pair in pairs
        )
        for nic, slow, lead in (("mlx5_0", "", ""), ("mlx5_1", "mlx5_1", "[1,0]<stdout>:"))
    }
    run = grayline("check", files(runs), "--json")
    assert run.check("nccl-tests")["summary"] == "2 problems; slowest node node2, slowest rail mlx5_1"
    assert run.blamed() == {"nccl-tests": ["node2", "node2"]}


@pytest.mark.parametrize(
    ("output", "status"),
    [
        (MASTER + STANDBY, "passed"),
        (MASTER, "not_measured"),
        (saquery(1, 9) + MASTER, "not_measured"),
        (saquery(1) + MASTER, "failed"),
        (STANDBY, "failed"),
    ],
)
def test_subnet_managers(grayline, files, output, status):
    assert grayline("check", files({"sminfo.txt": output}), "--json").check("subnet-manager")["status"] == status


def test_a_nics_qos_is_compared_with_the_profile(grayline, files):
    wrong = MLNX_QOS.replace("1   0   0   0   0\n", "0   1   0   0   0\n").replace("prio:3", "prio:4")
    saved = {"inventory.yaml": INVENTORY, "node014/mlnx_qos-eth1.txt": MLNX_QOS, "node014/mlnx_qos-eth2.txt": wrong}
    run = grayline("check", files(saved), "--json", "--only", "pfc,roce-marking")
    assert run.blamed() == {"roce-marking": ["node014:eth2"], "pfc": ["node014:eth2"]}


def test_nccls_settings_are_compared_with_the_nics(grayline, files):
    links = [{"ifname": f"mlx5_{n}", "port": 1, "state": "ACTIVE", "netdev": f"eth{n}"} for n in (1, 2)]
    saved = {"inventory.yaml": INVENTORY, "node014/rdma.json": links, "node014/nccl.env": "NCCL_IB_HCA=mlx5_1\n"}
    (problem,) = grayline("check", files(saved), "--json").check("nccl-settings")["problems"]
    assert problem["text"] == "node014: NCCL_IB_HCA=mlx5_1 leaves out mlx5_2"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_every_form_tells_the_same_and_keeps_text_as_text(grayline, files, tmp_path):
    rack = "<script>[red]\x1b&"
    switch = {"role": "leaf", "rack": rack}
    folder = files({"inventory.json": {"devices": {"a1": switch | {"plane": "A"}, "b1": switch | {"plane": "B"}}}})
    run = grayline("check", folder, "--html", tmp_path / "r.html", "--junit", tmp_path / "r.xml")
    said = "planes A and B share rack <script>[red]\\x1b&: a1, b1"
    assert run.status == 1
    assert said in run.out
    page = Tags((tmp_path / "r.html").read_text())
    assert said in page.text
    assert not page.tags & {"script", "link", "img"}
    assert all(link.startswith("#") for link in page.links)
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert said in suite.find("testcase[@name='planes']/failure").text
    assert (suite.get("failures"), suite.get("skipped")) == ("1", str(len(suite.findall("testcase/skipped"))))


def test_exit_codes(grayline, files, tmp_path):
    folder = files({"sminfo.txt": MASTER})
    run = grayline("check", folder)
    assert (run.status, "no check could measure anything" in run.err) == (0, True)
    assert "not measured   nccl-settings" in run.out
    assert grayline("check", folder, "--only", "mtu", "--skip", "mtu").status == 2
    files({"sminfo.txt": MASTER + STANDBY})
    assert grayline("check", folder, "--html", tmp_path / "r.html").status == 0
    assert "could not measure everything</h1>" in (tmp_path / "r.html").read_text()
    assert grayline("check", folder, "--strict").status == 1
    assert grayline("check", folder, "--device", "leaf9").status == 2
    assert grayline("check", folder, "--html", tmp_path / "missing/r.html").status == 2
    assert grayline("check", tmp_path / "missing").status == 2


@pytest.mark.parametrize("command", ["check", "plan config"])
def test_an_inventory_with_a_mistake_is_not_used_in_part(grayline, files, command):
    run = grayline(*command.split(), files({"inventory.yaml": INVENTORY.replace("host_mtu", "host_mut")}))
    assert (run.status, run.out) == (2, "")
    assert "line 4: unknown key 'host_mut'" in run.err


def test_whatif_on_a_plan_alone(grayline, files):
    run = grayline("whatif", files({"inventory.yaml": INVENTORY}), "--switch", "spine1")
    assert "leaf07  100% -> 0% (0 of 1 links)" in run.out
    assert "taken to be up" in run.err
    assert grayline("whatif", files({})).status == 2
