kinds:
  mtu_mismatch:
    team: network
    recommendations:
      relieve:
        - Set the MTU of {cause} back to that of its peers.
      fix:
        - Put the MTU under configuration management, so that a reset port gets it again.
      investigate:
        - Look for a recent change or port breakout on that device.
    runbook:
      - Compare the MTU at both ends of {cause}. Switches usually count headers that hosts do not.
      - Correct it, then send a full-size ping that may not be fragmented across the link.

  qos_mismatch:
    team: network
    recommendations:
      relieve:
        - Set the traffic class and trust mode on {cause} to the fabric's RoCE profile.
      fix:
        - Apply the RoCE profile at boot, and set NCCL_IB_TC for all jobs in one place.
      investigate:
        - Check whether the host rebooted or its driver was reloaded without the QoS settings.
    runbook:
      - On the host, read the trust mode, the DSCP-to-priority map and the RoCE traffic class.
      - On the switch port, read the trust mode and the priority-to-queue map.
      - Correct the one that differs, and confirm that the bytes move to the lossless priority.

  miswired_rail:
    team: network
    recommendations:
      relieve:
        - Keep multi-host jobs off the host until {cause} is cabled correctly.
      fix:
        - Move the cables to the leaves of their own rails.
      investigate:
        - Check the neighbouring hosts that were cabled at the same time.
    runbook:
      - Drain the host.
      - Move each cable in the evidence to the leaf that the same NIC of the other hosts uses.
      - Confirm with `lldpctl` before returning the host.

  version_drift:
    team: compute
    recommendations:
      relieve:
        - If a job that uses {cause} misbehaves, move it first; otherwise this can wait for working hours.
      fix:
        - Bring it to the version that its peers run.
      investigate:
        - Find out why it differs, such as a replaced part or a failed upgrade.
    runbook:
      - If an upgrade is being rolled out, silence this kind for its duration.
      - Otherwise drain the device, install its peers' version and reboot it.

  telemetry_gap:
    team: network
    recommendations:
      relieve:
        - Restore the telemetry of {cause}; until then, faults there are seen only from its neighbours.
      fix:
        - Make its agent restart by itself, and renew certificates and passwords before they expire.
      investigate:
        - Read the collector's log for the reason that it gives for this target.
    runbook:
      - Traffic is not affected. Reach {cause} on its management address.
      - Check that its gNMI server or exporters are running, and that the credentials still work.
      - If the device was retired, remove it from the collector's targets and unplug it.
