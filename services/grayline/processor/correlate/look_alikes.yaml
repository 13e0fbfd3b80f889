# Other explanations that a diagnosis checks, and the measurements that decide each.
#
#   metrics             measured at the places that the diagnosis names; any one of them is enough to judge by
#   anywhere_on_device  measured on every component of those places' devices instead
#   above               suspect above this value; without it, suspect when the series is anomalous
#   signatures          log lines on those devices that also make it suspect
#   clear, suspect, missing   what to say when it is ruled out, when it is not, and when nothing was measured

packet_loss:
  metrics: [out_of_sequence, sequence_naks_received, rx_discards]
  clear: Packets are not being lost.
  suspect: Packets are also being lost.
  missing: No sequence-error or discard counters, so packet loss cannot be excluded.

bad_optic:
  metrics: [crc_errors, fec_uncorrectable_blocks, symbol_errors, rx_power]
  clear: The link shows no rising errors and no fading light.
  suspect: The link shows errors or fading light, so an optic or cable may be failing.
  missing: No error counters or light levels for this link, so a bad optic cannot be excluded.

pfc_storm:
  metrics: [pfc_tx_seconds, pfc_rx_seconds, pfc_watchdog_stormed]
  above: 0.6
  clear: The pauses have breaks and the watchdog is quiet, so this is no pause storm.
  suspect: The link is paused almost without a break, as in a pause storm.
  missing: No pause durations or watchdog state, so a pause storm cannot be excluded.

host_fault:
  metrics: [sensor_health]
  anywhere_on_device: true
  signatures: [kernel_crash]
  clear: The host's BMC reports no fault.
  suspect: The host reports a hardware fault.
  missing: No BMC telemetry from the host, so a host fault cannot be excluded.
