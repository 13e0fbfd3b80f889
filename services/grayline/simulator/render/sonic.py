"""Community SONiC's Redis tables, as its gNMI server shows them. Every value is a string."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from pygnmi.spec.v080 import gnmi_pb2

from grayline.simulator.counters import Count
from grayline.simulator.fabric import LOSSLESS_PRIORITY, Device, Port
from grayline.simulator.model import Simulation
from grayline.simulator.render.discovery import neighbours

Row = dict[str, str]
Table = dict[str, Row]
Reader = Callable[[Simulation, Device], Table]

_LLDP_SUBTYPES = {"mac": "3", "ifname": "5", "local": "7"}
_PORT_STATS = {
    "SAI_PORT_STAT_IF_IN_OCTETS": Count.RX_BYTES,
    "SAI_PORT_STAT_IF_OUT_OCTETS": Count.TX_BYTES,
    "SAI_PORT_STAT_IF_IN_UCAST_PKTS": Count.RX_PACKETS,
    "SAI_PORT_STAT_IF_OUT_UCAST_PKTS": Count.TX_PACKETS,
    "SAI_PORT_STAT_IF_IN_DISCARDS": Count.RX_DISCARDS,
    "SAI_PORT_STAT_IF_OUT_DISCARDS": Count.TX_DISCARDS,
    "SAI_PORT_STAT_IF_IN_ERRORS": Count.RX_ERRORS,
    "SAI_PORT_STAT_DOT3_STATS_FCS_ERRORS": Count.CRC_ERRORS,
    "SAI_PORT_STAT_PFC_3_RX_PKTS": Count.RX_PAUSES,
    "SAI_PORT_STAT_PFC_3_TX_PKTS": Count.TX_PAUSES,
    "SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US": Count.RX_PAUSE_US,
    "SAI_PORT_STAT_IF_IN_FEC_CORRECTED_BITS": Count.CORRECTED_BITS,
    # At healthy error rates a codeword rarely holds two wrong bits.
    "SAI_PORT_STAT_IF_IN_FEC_CORRECTABLE_FRAMES": Count.CORRECTED_BITS,
    "SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES": Count.UNCORRECTABLE,
}
_LOSSY_QUEUE_STATS = {
    "SAI_QUEUE_STAT_PACKETS": Count.LOSSY_PACKETS,
    "SAI_QUEUE_STAT_BYTES": Count.TX_LOSSY_BYTES,
    "SAI_QUEUE_STAT_DROPPED_PACKETS": Count.LOSSY_DROPS,
}
_QUEUE_STATS = {
    "SAI_QUEUE_STAT_PACKETS": Count.LOSSLESS_PACKETS,
    "SAI_QUEUE_STAT_BYTES": Count.TX_LOSSLESS_BYTES,
    "SAI_QUEUE_STAT_DROPPED_PACKETS": Count.LOSSLESS_DROPS,
    "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS": Count.ECN_MARKED,
}


def _word(up: object) -> str:
    return "up" if up else "down"


def _stats(values: Any, names: dict[str, Count], port: Port) -> Row:
    column = values[:, port.index].tolist()
    return {name: str(int(column[count])) for name, count in names.items()}


def _port_counters(simulation: Simulation, port: Port) -> Table:
    return {"": _stats(simulation.counters.values, _PORT_STATS, port)}


def _queues(simulation: Simulation, port: Port) -> Table:
    watermark = str(int(simulation.counters.queue_bytes[port.index]))
    return {
        ":0": _stats(simulation.counters.queue_values, _LOSSY_QUEUE_STATS, port),
        f":{LOSSLESS_PRIORITY}": _stats(simulation.counters.queue_values, _QUEUE_STATS, port),
        f":{LOSSLESS_PRIORITY}:periodic": {"SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES": watermark},
    }


def _watchdog(simulation: Simulation, port: Port) -> Table:
    stormed, storms = (
        bool(simulation.stormed[port.index]),
        simulation.counters.values[Count.WATCHDOG_STORMS, port.index],
    )
    row = {
        "PFC_WD_STATUS": "stormed" if stormed else "operational",
        "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED": str(int(storms)),
        "PFC_WD_QUEUE_STATS_DEADLOCK_RESTORED": str(max(int(storms) - stormed, 0)),
    }
    return {f":{LOSSLESS_PRIORITY}": row}


def _priority_groups(simulation: Simulation, port: Port) -> Table:
    held = int(simulation.counters.queue_bytes[simulation.fabric.peer[port.index]] / 4)
    headroom = int(simulation.counters.headroom_bytes[port.index])
    row = {
        "SAI_INGRESS_PRIORITY_GROUP_STAT_SHARED_WATERMARK_BYTES": str(held),
        "SAI_INGRESS_PRIORITY_GROUP_STAT_XOFF_ROOM_WATERMARK_BYTES": str(headroom),
    }
    return {f":{LOSSLESS_PRIORITY}": row}


def _rates(simulation: Simulation, port: Port) -> Table:
    counters = simulation.counters
    row = {
        "TX_BPS": f"{counters.bytes_per_second[port.index]:.3f}",
        "RX_BPS": f"{counters.bytes_per_second[simulation.fabric.peer[port.index]]:.3f}",
        "FEC_PRE_BER": f"{counters.bit_error_rate[port.index] * simulation.links.up[port.index]:.6g}",
    }
    return {"": row}


def _speed(simulation: Simulation, port: Port) -> str:
    return str(int(simulation.fabric.shape.gigabits * 1000 * simulation.links.speed_share[port.index]))


def _application_ports(simulation: Simulation, switch: Device) -> Table:
    links, ports = simulation.links, simulation.fabric.ports_of(switch)
    table = {
        port.name: {
            "admin_status": _word(links.enabled[port.index]),
            "oper_status": _word(links.up[port.index]),
            "alias": port.alias,
            "mtu": str(links.mtu_in_force[port.index]),
            "speed": _speed(simulation, port),
            "flap_count": str(int(simulation.counters.values[Count.LINK_CHANGES, port.index])),
        }
        for port in ports
    }
    return table | {"PortConfigDone": {"count": str(len(ports))}, "PortInitDone": {"lanes": "0"}}


def _state_ports(simulation: Simulation, switch: Device) -> Table:
    up = simulation.links.up
    return {
        port.name: {"netdev_oper_status": _word(up[port.index]), "speed": _speed(simulation, port), "fec": "rs"}
        for port in simulation.fabric.ports_of(switch)
    }


def _lldp(simulation: Simulation, switch: Device) -> Table:
    return {
        local: {
            "lldp_rem_sys_name": far.system,
            "lldp_rem_chassis_id": far.chassis,
            "lldp_rem_port_id": far.port_id,
            "lldp_rem_port_id_subtype": _LLDP_SUBTYPES[far.id_type],
            "lldp_rem_port_desc": far.description,
        }
        for local, far in neighbours(simulation, switch).items()
    }


def _optics(simulation: Simulation, switch: Device) -> Table:
    links, table = simulation.links, {}
    for port in simulation.fabric.ports_of(switch):
        if simulation.fabric.cabled[port.index]:
            light = links.light_dbm[port.index]
            received = f"{light:.3f}" if light > -40 else "-inf"
            sent = f"{links.launch_dbm[port.index]:.3f}" if links.enabled[port.index] else "-inf"
            row = {"temperature": "46.5", "voltage": "3.28"}
            for lane in range(1, 5):
                row |= {f"rx{lane}power": received, f"tx{lane}power": sent}
            table[port.name] = row
    return table


def _bgp_ports(simulation: Simulation, switch: Device) -> list[Port]:
    return [port for port in simulation.fabric.ports_of(switch) if simulation.fabric.runs_bgp[port.index]]


def bgp_state(simulation: Simulation, port: Port) -> str:
    links = simulation.links
    return "Established" if links.established[port.index] else "Active" if links.up[port.index] else "Idle"


def _sessions(simulation: Simulation, switch: Device) -> Table:
    return {
        simulation.fabric.bgp_neighbour(port): {"state": bgp_state(simulation, port), "peerType": "e-BGP"}
        for port in _bgp_ports(simulation, switch)
    }


def _addresses(simulation: Simulation, switch: Device) -> Table:
    fabric = simulation.fabric
    ports = _bgp_ports(simulation, switch) if fabric.shape.bgp == "numbered" else []
    return {f"{port.name}:{fabric.address(port)}/31": {"family": "IPv4", "scope": "global"} for port in ports}


def _interface_counters(simulation: Simulation, switch: Device) -> Table:
    return {port.name: _port_counters(simulation, port)[""] for port in simulation.fabric.ports_of(switch)}


#: Virtual paths of COUNTERS_DB, without their port element. Keys are suffixes to the port's alias.
_VIRTUAL: dict[tuple[str, ...], Callable[[Simulation, Port], Table]] = {
    ("COUNTERS",): _port_counters,
    ("COUNTERS", "Queues"): _queues,
    ("COUNTERS", "Pfcwd"): _watchdog,
    ("PERIODIC_WATERMARKS", "PriorityGroups"): _priority_groups,
    ("RATES",): _rates,
}
_TABLES: dict[tuple[str, str], Reader] = {
    ("COUNTERS_DB", "INTERFACE_COUNTERS"): _interface_counters,
    ("APPL_DB", "PORT_TABLE"): _application_ports,
    ("APPL_DB", "LLDP_ENTRY_TABLE"): _lldp,
    ("APPL_DB", "INTF_TABLE"): _addresses,
    ("STATE_DB", "PORT_TABLE"): _state_ports,
    ("STATE_DB", "TRANSCEIVER_DOM_SENSOR"): _optics,
    ("STATE_DB", "NEIGH_STATE_TABLE"): _sessions,
}


def descend(tree: Any, names: Sequence[str]) -> Any:
    """The table, row or field at `names`, or None."""
    for name in names:
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


def read(simulation: Simulation, switch: Device, database: str, names: Sequence[str]) -> Any:
    """The table, row or field at a path, or None where Redis holds nothing."""
    if reader := _TABLES.get((database, names[0])):
        return descend(reader(simulation, switch), names[1:]) or None
    if database != "COUNTERS_DB" or len(names) < 2:
        return None
    ports, wanted = simulation.fabric.ports_of(switch), names[1]
    whole = _VIRTUAL.get((names[0], *names[2:]))
    rows = whole or _VIRTUAL.get((names[0],))
    if rows is None or len(names) > 3:
        return None
    if wanted == "Ethernet*":
        table = {port.alias + suffix: row for port in ports for suffix, row in rows(simulation, port).items()}
        if whole:
            return table
        return {key: {names[2]: row[names[2]]} for key, row in table.items() if names[2] in row} or None
    port = next((port for port in ports if wanted in (port.name, port.alias)), None)
    if port is None:
        return None
    table = rows(simulation, port)
    if "" in table:
        return descend(table[""], names[2:])
    return {wanted + suffix: row for suffix, row in table.items()}


def response(time: int, prefix: gnmi_pb2.Path, path: gnmi_pb2.Path, value: Any) -> gnmi_pb2.SubscribeResponse:
    """The server echoes the prefix and path that it was asked for."""
    if isinstance(value, str):
        typed = gnmi_pb2.TypedValue(string_val=value)
    else:
        typed = gnmi_pb2.TypedValue(json_ietf_val=msgspec.json.encode(value or {}))
    update = gnmi_pb2.Update(path=path, val=typed)
    notification = gnmi_pb2.Notification(timestamp=time * 1_000_000, prefix=prefix, update=[update])
    return gnmi_pb2.SubscribeResponse(update=notification)


def sample(simulation: Simulation, switch: Device, database: str, path: str) -> gnmi_pb2.SubscribeResponse:
    names = path.split("/")
    return response(
        simulation.clock_of(switch),
        gnmi_pb2.Path(target=database),
        gnmi_pb2.Path(elem=[gnmi_pb2.PathElem(name=name) for name in names]),
        read(simulation, switch, database, names),
    )
