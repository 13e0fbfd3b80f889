# smartctl_exporter, for NVMe drives. Its byte counts are left out: they count other traffic than the kernel's.

- prefix: smartctl_device
  component: "{drive}"
  only: {device: '(/dev/)?(?P<drive>nvme\d+)(n1)?', temperature_type: "(current)?"}
  info:
    "": {attributes: {firmware: "{firmware_version}", model: "{model_name}"}}
  metrics:
    _critical_warning: drive_critical_warning
    _percentage_used: {metric: drive_wear, scale: 0.01}
    _available_spare: {metric: drive_spare, scale: 0.01}
    _available_spare_threshold: {metric: drive_spare_threshold, scale: 0.01}
    _media_errors: drive_media_errors
    _num_err_log_entries: drive_error_log_entries
    _temperature: drive_temperature
