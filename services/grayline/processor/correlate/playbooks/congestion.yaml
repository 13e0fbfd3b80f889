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

look_alikes:
  pfc_storm:
    metrics: [pfc_tx_seconds, pfc_rx_seconds, pfc_watchdog_stormed]
    above: 0.6
    clear: The pauses have breaks and the watchdog is quiet, so this is no pause storm.
    suspect: The link is paused almost without a break, as in a pause storm.
    missing: No pause durations or watchdog state, so a pause storm cannot be excluded.
