kinds:
  gpu_fault:
    team: compute
    recommendations:
      relieve:
        - Drain the host so that no new job lands on {cause}, and restart the affected jobs elsewhere from their last checkpoint.
      fix:
        - Reset {cause} once it is idle. Reboot the host if it fell off the bus or the reset fails.
        - Have it replaced if a row remap failed, or if the error returns after a reset.
      investigate:
        - Run `dcgmi diag -r 3`, or AMD's validation suite, before the host returns to service.
    runbook:
      - Read the first quoted line. Later codes, and the process that a line names, are often bystanders.
      - At `info` severity, tell the job's owner and stop here. The GPU needs nothing.
      - Save `nvidia-bug-report.sh` or `amd-smi metric` output before any reset, which clears the state.
      - Drain the host, then reset with `nvidia-smi -r` or `amd-smi reset -G`. An NVLink switch is reset together with all its GPUs.
      - The incident resolves after a reboot, a reset that the driver logs, or two minutes of new work without an error.

  nvme_fault:
    team: storage
    recommendations:
      relieve:
        - Move checkpoints and scratch data off {cause}, or drain the host.
      fix:
        - Replace {cause} if it failed or its media errors rise. If it only resets or times out, update its firmware first.
      investigate:
        - Check its slot, backplane and cooling, and whether other drives of that model and firmware do the same.
    runbook:
      - Run `nvme smart-log` and `nvme error-log` on {cause} and keep the output.
      - Find what is mounted on it with `lsblk`, and whether an array has lost its redundancy.
      - If the controller is gone, power-cycle the host. A warm reboot often does not bring it back.
      - Check the file system before jobs use it again.

  ssd_wear:
    team: storage
    recommendations:
      relieve:
        - Keep no data on {cause} that exists nowhere else.
      fix:
        - Replace {cause} at the next maintenance window, or sooner if its spare capacity is below the threshold.
      investigate:
        - Find what writes so much, and check the drives that were installed with it.
    runbook:
      - Confirm `percentage_used` and `available_spare` with `smartctl -a`. Its overall verdict can pass with no spare left.
      - Order the replacement. A drive without spare capacity may turn read-only without further warning.

  pcie_error:
    team: compute
    recommendations:
      relieve:
        - Drain the host if the errors are uncorrected or keep coming.
      fix:
        - Reseat {cause} with its riser and cables, and replace whichever part the errors follow.
      investigate:
        - Compare the link's speed and width with those on an identical host, and check BIOS and retimer firmware.
    runbook:
      - Run `lspci -vvv -s` on the quoted address, and compare `LnkSta` with `LnkCap`.
      - If the address is a port or a bridge, find the device behind it with `lspci -t`.
      - Read the `aer_dev_*` files of that device in sysfs twice to see whether errors still come.
      - Look in the BMC's event log for the slot.

  host_hardware:
    team: compute
    recommendations:
      relieve:
        - Move work off {cause} if it has lost redundant power or cooling, or had an uncorrected error.
      fix:
        - Replace the part that the evidence names, or restore its power feed.
      investigate:
        - Check the other machines in the rack for the same fault, which would point to a power strip or the cooling.
    runbook:
      - On a host, read the BMC's event log with `ipmitool sel elist`. On a switch, read its platform health.
      - For a power supply, check its cord and its outlet before replacing it.
      - For a memory error, find the module with `ras-mc-ctl --errors`.
      - Confirm that the sensor reads OK afterwards.

  storage_health:
    team: storage
    recommendations:
      relieve:
        - Hold back heavy reads and writes on {cause}, and confirm that running jobs can still write checkpoints.
      fix:
        - Repair or replace the part that {cause} reports.
      investigate:
        - Check whether a rebuild is running, and how much redundancy is left.
    runbook:
      - Open the management console of {cause} and read its active alerts.
      - Start no maintenance on it until its redundancy is restored.

  rare_log:
    team: compute
    recommendations:
      relieve:
        - Check that {cause} still does its work, and drain it if the line tells of damage.
      fix:
        - Give the line a signature once it is understood, or one named `ignore` if it is harmless.
      investigate:
        - Find what changed on {cause} lately, such as its kernel, a driver or firmware.
    runbook:
      - Read the log of {cause} for a minute on either side of the quoted line.
      - Search the source of the driver or daemon for the line's fixed words.
      - This line is not reported again, so decide now whether it matters.

look_alikes:
  host_fault:
    metrics: [sensor_health]
    anywhere_on_device: true
    signatures: [kernel_crash]
    clear: The host's BMC reports no fault.
    suspect: The host reports a hardware fault.
    missing: No BMC telemetry from the host, so a host fault cannot be excluded.
  chassis_fault:
    metrics: [sensor_health]
    anywhere_on_device: true
    clear: The BMC reports sound power and cooling.
    suspect: The BMC reports a power or cooling fault, which may be the cause.
    missing: No BMC telemetry, so a power or cooling fault cannot be excluded.
  gpu_overheating:
    metrics: [gpu_temperature]
    above: 90
    clear: The GPU is not above 90 °C.
    suspect: The GPU is above 90 °C, so cooling may be the cause.
    missing: No temperature from the GPU, so overheating cannot be excluded.
  host_overheating:
    metrics: [gpu_temperature]
    anywhere_on_device: true
    above: 90
    clear: None of the host's GPUs is above 90 °C.
    suspect: A GPU is above 90 °C, so the host's cooling is not coping.
    missing: No GPU temperatures from the host, so overheating cannot be excluded.
  gpu_memory_errors:
    metrics: [gpu_ecc_uncorrectable, gpu_remap_failed]
    clear: The GPU's counters show no memory failure.
    suspect: The GPU's memory is failing.
    missing: No ECC or remap counters from the GPU, so a memory failure cannot be excluded.
  drive_worn:
    metrics: [drive_wear]
    clear: The drive has rated life left.
    suspect: The drive is at the end of its rated life.
    missing: No SMART data from the drive, so wear cannot be excluded.
  drive_overheating:
    metrics: [drive_temperature]
    above: 70
    clear: The drive is not above 70 °C.
    suspect: The drive is above 70 °C, where many throttle.
    missing: No temperature from the drive, so throttling cannot be excluded.
  drive_media_failure:
    metrics: [drive_media_errors]
    clear: Its media errors are not rising.
    suspect: It has begun to lose data.
    missing: No media error count from the drive, so data loss cannot be excluded.
