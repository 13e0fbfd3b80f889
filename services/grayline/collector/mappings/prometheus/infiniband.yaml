# What perfquery, UFM and the InfiniBand exporters report beyond sysfs's counters, which rdma-exporter.yaml maps.
# A name here is `ib_` and the tool's own, in lower case, without punctuation and without `Port` or `Counter`.

- prefix: ib_
  component: "{port}"
  metrics:
    (?P<cause>localphysical|malformedpkt|bufferoverrun|dlidmapping|vlmapping|looping)errors: "rdma_rx_error_causes:{cause}"
    swhoqlifetimelimitdiscards: "stall_drops:head"
    swlifetimelimitdiscards: "stall_drops:lifetime"
    (?P<cause>inactive|neighbormtu)discards: "rdma_tx_discard_causes:{cause}"
    moduletemperature: optic_temperature
    rawber: raw_ber
    effectiveber: effective_ber
    effectiveerrors: fec_uncorrectable_blocks
