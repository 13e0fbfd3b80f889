"""An inventory, and tools' output in the layouts that they print."""

INVENTORY = """\
defaults:
  speed: 400G
  mtu: 9216
  host_mtu: 9000
  fec: rs
  roce: {mode: lossless, ecn: {min: 200000, max: 2000000, probability: 50}}
roles:
  host: {ports: {ens1: {network: storage}}}
networks:
  storage: {speed: 200G, roce: off}
racks:
  r1: {power_domain: east}
devices:
  leaf07: {role: leaf, os: cumulus, asn: 65007, plane: A, rail: 1, rack: r1, loopback: 10.0.0.7, address: 192.0.2.7,
           adaptive_routing: fabric, group: lab}
  leaf08: {role: leaf, os: sonic, asn: 65008, plane: A, rail: 2, loopback: 10.0.0.8, group: pilot}
  spine1: {role: spine, os: cumulus, asn: 65100, plane: A, loopback: 10.0.1.1, approved: {os: 5.13.*}}
  store1: {role: leaf, network: storage}
  node014: {role: host}
links:
  - ["leaf07:swp18", "node014:eth1", {mtu: 9100}]
  - ["leaf08:Ethernet0", "node014:eth2"]
  - ["leaf07:swp51", "spine1:swp1"]
  - ["leaf08:Ethernet64", "spine1:swp2"]
  - ["store1:swp1", "node014:ens1"]
"""
MLNX_QOS = """\
DCBX mode: OS controlled
Priority trust state: dscp
dscp2prio mapping:
\tprio:0 dscp:07,06,05,04,03,02,01,00,
\tprio:3 dscp:31,30,29,28,27,26,25,24,
PFC configuration:
\tpriority    0   1   2   3   4   5   6   7
\tenabled     0   0   0   1   0   0   0   0
"""
MASTER = "sminfo: sm lid 1 sm guid 0xa1, activity count 4711 priority 15 state 3 SMINFO_MASTER\n"
STANDBY = "sminfo: sm lid 9 sm guid 0xa2, activity count 12 priority 14 state 2 SMINFO_STANDBY\n"


def saquery(*lids):
    records = "".join(f"PortInfoRecord dump:\n\t\tEndPortLid..............{lid}\n" for lid in lids)
    return f"IsSM ports\n{records}\nIsSMdisabled ports\nPortInfoRecord dump:\n\t\tEndPortLid..............77\n"


def write_test(device, average, unit="Gb", title="RDMA_Write BW Test"):
    return f"""\
---------------------------------------------------------------------------------------
                    {title}
 Dual-port       : OFF\t\tDevice         : {device}
 Number of qps   : 1\t\tTransport type : IB
---------------------------------------------------------------------------------------
 #bytes     #iterations    BW peak[{unit}/sec]    BW average[{unit}/sec]   MsgRate[Mpps]
 64         5000             3.41               3.38   \t\t   6.605
 65536      5000             0.00               {average:.2f} \t\t   0.747
---------------------------------------------------------------------------------------
"""


def nccl_test(hosts, gigabytes, nic="mlx5_0", prefix=""):
    lines = [
        "# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 2(factor) warmup iters: 5 iters: 20",
        "# Using devices",
        *(
            f"#  Rank {rank:2} Group  0 Pid  4711 on {host:>10} device  0 [0x1b] H200"
            for rank, host in enumerate(hosts)
        ),
        f"{hosts[0]}:4711:4711 [0] NCCL INFO NCCL_IB_HCA set to ={nic}",
        "#       size         count      type   redop    root     time   algbw   busbw #wrong",
        "           8             2     float     sum      -1    31.20    0.00    0.00      0",
        f"  8589934592    2147483648     float     sum      -1   180000   {gigabytes:.2f}   {gigabytes:.2f}      0",
        "# Out of bounds values : 0 OK",
        "# Avg bus bandwidth    : 20.1",
        "#",
        "# Collective test concluded: all_reduce_perf",
    ]
    return "".join(f"{prefix}{line}\n" for line in lines)
