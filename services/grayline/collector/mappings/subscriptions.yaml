# What each gNMI profile subscribes to. An entry is one stream; if the device refuses it, each path gets its own.

sonic:
  - target: COUNTERS_DB
    encoding: JSON_IETF
    paths: [COUNTERS/Ethernet*]
  # SONiC refreshes these every 10 seconds; a faster sample would show false zeros and spikes.
  - target: COUNTERS_DB
    encoding: JSON_IETF
    min_interval_seconds: 10
    paths: [COUNTERS/Ethernet*/Queues, COUNTERS/Ethernet*/Pfcwd, PERIODIC_WATERMARKS/Ethernet*/PriorityGroups]
  - target: APPL_DB
    encoding: JSON_IETF
    paths: [PORT_TABLE, LLDP_ENTRY_TABLE]
  - target: STATE_DB
    encoding: JSON_IETF
    paths: [PORT_TABLE, NEIGH_STATE_TABLE, TRANSCEIVER_DOM_SENSOR]
  # Only a change stream tells of a row that was removed.
  - target: STATE_DB
    encoding: JSON_IETF
    on_change: true
    paths: [NEIGH_STATE_TABLE]

cumulus:
  - paths:
      - /interfaces/interface[name=*]
      - /qos/interfaces/interface[interface-id=*]
      - &optics /components/component[name=*]/transceiver/physical-channels
      - &lldp /lldp/interfaces/interface[name=*]/neighbors
      - &bgp /network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state

openconfig:
  - paths:
      - /interfaces/interface[name=*]/state
      - /interfaces/interface[name=*]/ethernet/state
      - /qos/interfaces/interface[interface-id=*]/output/queues
      - *optics
      - *lldp
      - *bgp
      - /bfd/interfaces/interface[id=*]/peers
      - /system/state
