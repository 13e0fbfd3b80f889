# What each gNMI profile subscribes to. An entry is one stream; if the device refuses it, each path gets its own.
# docs/switches.md explains the keys.

sonic:
  # The PFC counters are among these, which SONiC refreshes every second.
  - target: COUNTERS_DB
    encoding: json_ietf
    fast: true
    paths: [COUNTERS/Ethernet*]
  # SONiC refreshes these, ECN marks included, every 10 seconds; a faster sample would show false zeros and spikes.
  - target: COUNTERS_DB
    encoding: json_ietf
    min_interval_seconds: 10
    paths: [COUNTERS/Ethernet*/Queues, COUNTERS/Ethernet*/Pfcwd, PERIODIC_WATERMARKS/Ethernet*/PriorityGroups]
  - target: APPL_DB
    encoding: json_ietf
    paths: [PORT_TABLE, LLDP_ENTRY_TABLE]
  - target: STATE_DB
    encoding: json_ietf
    paths: [PORT_TABLE, NEIGH_STATE_TABLE, TRANSCEIVER_DOM_SENSOR]
  # Only a change stream tells of a row that was removed.
  - target: STATE_DB
    encoding: json_ietf
    on_change: true
    hold: false
    paths: [NEIGH_STATE_TABLE]
  - target: COUNTERS_DB
    encoding: json_ietf
    min_interval_seconds: 10
    optional: true
    paths: [RATES/Ethernet*]
  - target: STATE_DB
    encoding: json_ietf
    min_interval_seconds: 30
    optional: true
    paths: [TRANSCEIVER_DOM_THRESHOLD, BFD_SESSION_TABLE]

cumulus:
  - paths:
      - /interfaces/interface[name=*]
      - /qos/interfaces/interface[interface-id=*]
      - &optics /components/component[name=*]/transceiver/physical-channels
      - &lldp /lldp/interfaces/interface[name=*]/neighbors
      - &bgp /network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state
  # 5.13 samples no faster than every 10 seconds, and refuses this.
  - fast: true
    optional: true
    paths:
      - /qos/interfaces/interface[interface-id=*]/switch-priority[priority=*]/state
      - &marks /qos/interfaces/interface[interface-id=*]/output/queues/queue[name=*]/state/ecn-marked-pkts
      - &packets /qos/interfaces/interface[interface-id=*]/output/queues/queue[name=*]/state/transmit-pkts
  - &link_changes
    on_change: true
    hold: false
    optional: true
    paths: ["/interfaces/interface[name=*]/state/oper-status"]
  - {on_change: true, hold: false, optional: true, paths: ["/wjh/channels/channel[name=*]"]}
  - {optional: true, min_interval_seconds: 10, paths: [/qos/shared-buffer/pools]}

# Its queue counters are taken to refresh as slowly as community SONiC's. All of a port's QoS is asked for, so that a
# mapping file alone can add PFC.
dell-sonic:
  - encoding: json_ietf
    paths:
      - &state /interfaces/interface[name=*]/state
      - &ethernet /interfaces/interface[name=*]/ethernet/state
      - *lldp
      - *bgp
  - encoding: json_ietf
    min_interval_seconds: 10
    paths: ["/qos/interfaces/interface[interface-id=*]"]
  - {encoding: json_ietf, optional: true, min_interval_seconds: 20, paths: [/transceiver-dom, *optics, /system/state]}
  - {<<: *link_changes, encoding: json_ietf}

openconfig:
  - paths:
      - *state
      - *ethernet
      - /qos/interfaces/interface[interface-id=*]/output/queues
      - *optics
      - *lldp
      - *bgp
      - /bfd/interfaces/interface[id=*]/peers
      - /system/state
  - {fast: true, optional: true, paths: [*marks, *packets]}
  - *link_changes
