kinds:
  receiver_backpressure:
    team: compute
    recommendations:
      relieve:
        - Check that the process behind {cause} posts receive buffers fast enough, and raise its receive-queue depth.
        - Check whether compute or copies on that host overlap its collectives and delay the thread that drains the NIC.
      fix:
        - Use receiver-driven admission, so that senders transmit only once the receiver has granted them a buffer.
      investigate:
        - Compare CPU steal, NUMA placement and PCIe width on that host with the other hosts of the job.
    runbook:
      - Leave the senders alone. Their RNR NAKs are the effect; {cause} is the slow receiver.
      - On the receiver, run `rdma statistic show` twice and confirm that `out_of_buffer` rises.
      - Find the rank that owns the NIC and see whether its progress thread is starved or pinned to the wrong NUMA node.
      - If it cannot be relieved, checkpoint the job and restart it without this host.

  pfc_storm:
    team: network
    recommendations:
      relieve:
        - Stop the pauses at their origin, {cause}, by shutting its switch port or resetting the NIC. The ports that pass them on are victims.
      fix:
        - Switch on the PFC watchdog on every lossless port, and the NIC's own storm prevention.
      investigate:
        - Look for a PCIe error, a firmware fault or a hung kernel at the origin.
    runbook:
      - Confirm that {cause} sends pauses and is not itself receiving them.
      - Shut its switch port, and watch the pauses elsewhere stop within seconds.
      - For a deadlock, bounce one link of the ring and look for the routing detour that closed it.
      - Reboot the host or reset the NIC before enabling the port again.

  ecn_hotspot:
    team: network
    recommendations:
      relieve:
        - Find which job sends to {cause} from many ranks at once, and stagger or limit that traffic.
      fix:
        - Spread the receiver's role over more ranks, or use a collective algorithm without a single collecting rank.
      investigate:
        - Check that the ECN thresholds of this port match its peers', and that the senders slow down on CNPs.
    runbook:
      - The link is healthy and the receiver keeps up; the demand is too high.
      - Identify the rank behind the port and what it gathers (parameters, checkpoints, metrics).
      - Change the pattern before changing thresholds. Marks are what keeps this from becoming pauses.

  ecmp_imbalance:
    team: network
    recommendations:
      relieve:
        - Change the hash seed of {cause}, or give the job more queue pairs for each connection.
      fix:
        - Switch on adaptive routing, or hash on the queue pair as well as on addresses and ports.
      investigate:
        - Check whether the hash fields, the adaptive-routing state or the route weights of this switch changed.
    runbook:
      - Confirm that every uplink of {cause} is in the ECMP group with equal weight.
      - Compare its hash configuration with another leaf's.
      - After a change, watch the uplinks' load for a few minutes.

  buffer_exhaustion:
    team: network
    recommendations:
      relieve:
        - Mark earlier on {cause} by lowering its ECN thresholds, so that senders slow down before the buffer fills.
      fix:
        - Size the buffer and the PFC headroom of the port for its speed and cable length.
      investigate:
        - Read the drop reasons and the per-queue watermarks to see which queue overflows.
    runbook:
      - Average load hides this. Look at watermarks and drops, not at utilisation.
      - Check the cable length that the port is configured for against the real one.
      - Compare its buffer profile with a neighbouring port's.

  traffic_shift:
    team: network
    recommendations:
      relieve:
        - Check reachability through {cause}, and roll back any routing change made at the time.
      fix:
        - Restore the missing route or the hash setting.
      investigate:
        - Compare the routing tables and forwarding-drop counters of the switches whose load fell.
    runbook:
      - The named device is a best guess. Start from the ports in the evidence.
      - Look for a withdrawn or null-routed prefix, and for changes to route policy.
      - If the shift was intended, resolve the incident; the new load is taken as normal.

look_alikes:
  pfc_storm:
    metrics: [pfc_tx_seconds, pfc_rx_seconds, pfc_watchdog_stormed]
    above: 0.6
    clear: The pauses have breaks and the watchdog is quiet, so this is no pause storm.
    suspect: The link is paused almost without a break, as in a pause storm.
    missing: No pause durations or watchdog state, so a pause storm cannot be excluded.

  slow_receiver:
    metrics: [out_of_buffer]
    clear: The receiver is not running out of buffers.
    suspect: The receiver is also running out of buffers.
    missing: No RDMA counters from the receiver, so a slow receiver cannot be excluded.

  congestion:
    metrics: [ecn_share, pfc_rx_seconds, pfc_tx_seconds]
    clear: The link is not congested, so load does not explain the errors.
    suspect: The link is congested as well.
    missing: No pause or ECN counters for this link, so congestion cannot be excluded.
