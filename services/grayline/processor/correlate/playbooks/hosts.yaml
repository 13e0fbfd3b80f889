kinds: {}

look_alikes:
  host_fault:
    metrics: [sensor_health]
    anywhere_on_device: true
    signatures: [kernel_crash]
    clear: The host's BMC reports no fault.
    suspect: The host reports a hardware fault.
    missing: No BMC telemetry from the host, so a host fault cannot be excluded.
