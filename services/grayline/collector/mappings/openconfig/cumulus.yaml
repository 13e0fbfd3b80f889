# Cumulus Linux's additions to OpenConfig, in the layouts of 5.16 and later and of 5.13.

- under: /interfaces/interface[name=port]
  skip_ports: &not_fabric 'eth\d+|lo|(vlan|vxlan|vni|br_|bridge|mgmt).*'
  metrics:
    state/counters/carrier-down-transitions: link_downs
    state/counters/ecn-marked-pkts: "ecn_marked:all"
    phy/fec/state/corrected-bits: fec_corrected_bits
    phy/fec/state/rs-fec-uncorrectable-blocks: fec_uncorrectable_blocks
    phy/state/symbol-errors: symbol_errors
    ethernet/phy/state/corrected-bits: fec_corrected_bits
    ethernet/phy/state/rs-fec-uncorrectable-blocks: fec_uncorrectable_blocks
    ethernet/phy/state/symbol-errors: symbol_errors
    ethernet/state/counters/in-fcs-errors: crc_errors

- under: /qos/interfaces/interface[interface-id=port]
  skip_ports: *not_fabric
  metrics:
    switch-priority[priority=index]/state/counters/in-pause-pkts: "pfc_rx_frames:{index}"
    switch-priority[priority=index]/state/counters/out-pause-pkts: "pfc_tx_frames:{index}"
    # Microseconds, as the manual says; the YANG model says milliseconds.
    switch-priority[priority=index]/state/in-pause-duration: {metric: "pfc_rx_seconds:{index}", scale: 1.0e-6}
    switch-priority[priority=index]/state/out-pause-duration: {metric: "pfc_tx_seconds:{index}", scale: 1.0e-6}
    state/switch-priority[priority=index]/counters/in-pause-pkts: "pfc_rx_frames:{index}"
    state/switch-priority[priority=index]/counters/out-pause-pkts: "pfc_tx_frames:{index}"
    output/queues/queue[name=index]/state/no-buffer-uc-dropped-pkts: "queue_drops:{index}"
    output/queues/queue[name=index]/state/wred-dropped-pkts: "queue_drops:{index}-wred"
    output/queues/queue[name=index]/state/shared-buffer/data/max-occupancy-since-last-sample: "queue_watermark:{index}"
    output/queues/queue[name=index]/state/shared-buffer/data/max-occupancy: "queue_watermark:{index}"

- under: /qos/interfaces/interface[interface-id=port]/input/headroom-buffer[buffer-type=buffer]/priority-group[pg-id=index]
  skip_ports: *not_fabric
  metrics:
    state/max-occupancy-since-last-sample: "headroom_watermark:{index}-{buffer}"
    state/max-occupancy: "headroom_watermark:{index}-{buffer}"
