kinds:
  link_down:
    team: network
    recommendations:
      relieve:
        - If the port was shut on purpose there is nothing to do. Otherwise keep new jobs off what depends on {cause}.
      fix:
        - Reseat, clean or replace the optics and the cable of {cause}.
      investigate:
        - Read the light levels and the port's down reason at both ends, and look for a recent configuration change.
    runbook:
      - Check the admin state at both ends of {cause}; a shut port is a change, not a failure.
      - Read the receive power at both ends. The end that is dark points to the far transmitter or the fibre.
      - Swap one part at a time, starting with the optic at the far end from the dark receiver.
      - Watch the error counters for ten minutes before trusting the link again.

  link_flap:
    team: network
    recommendations:
      relieve:
        - Keep {cause} out of service until it is repaired, since every drop disturbs routing and running collectives.
      fix:
        - Clean or replace the optics and the cable of {cause}.
      investigate:
        - Check that FEC and autonegotiation agree at both ends, and read the modules' temperatures.
    runbook:
      - Shut the port if its switch has capacity to spare; drain the host if it is a host's link.
      - Compare light levels and corrected-error rates with the neighbouring ports.
      - Replace the optic or cable, then let the link soak under load before returning it.

  session_down:
    team: network
    recommendations:
      relieve:
        - Confirm that routes have moved to the other paths around {cause}.
      fix:
        - Restore the session; compare the BGP and BFD settings and any ACL at both ends.
      investigate:
        - Read the reason for the last reset, and look for control-plane drops or a busy CPU on either switch.
    runbook:
      - The link itself is up, so do not send anyone to the cable.
      - Run `show bgp neighbors` and `show bfd peers` at both ends of {cause} and read the last reset reason.
      - Look for a recent change to ACLs, control-plane policing, timers or addresses.
      - When every session of one switch went at once, look at that switch's routing daemon and at who was logged in.

  switch_restart:
    team: network
    recommendations:
      relieve:
        - Keep new jobs off the hosts behind {cause} until it is stable, and restart the affected jobs from checkpoints.
      fix:
        - Take the crash dump and the reboot cause to the vendor; upgrade or replace the switch if it recurs.
      investigate:
        - Check the power feeds of its rack, and whether anyone was working on it.
    runbook:
      - Reach {cause} through its console or management port and see whether it is booting.
      - Read `show reboot-cause` on SONiC or `nv show system reboot` on Cumulus, and save the support bundle.
      - When it is back, confirm that every link and session has returned.

  link_degraded:
    team: network
    recommendations:
      relieve:
        - Take {cause} out of service if there is capacity to spare; every lost packet makes RoCE resend a whole window.
      fix:
        - Clean both ends of the fibre; if the errors stay, replace the optic that faces the erring port, then the cable.
      investigate:
        - Compare the light level and temperature of each lane with the module's own alarm thresholds.
    runbook:
      - The port that counts the errors is the receiver. The fault is in its optic, the fibre or the far transmitter.
      - Shut the link, or drain the host if it is a host's link.
      - Clean and reseat, then replace one part at a time.
      - Soak the link under load and confirm that the error counters stay flat.

  speed_degraded:
    team: network
    recommendations:
      relieve:
        - Bounce {cause} once so that it trains again; until it is at full speed, every collective that crosses it runs at its pace.
      fix:
        - Replace the cable or optic if it comes back slow again, or correct the speed if it was configured so.
      investigate:
        - Read the per-lane light levels and error rates to find the lane that failed.
    runbook:
      - Compare the configured and the negotiated speed and width at both ends of {cause}.
      - If they differ, reseat the cable and bounce the link.
      - Confirm the speed at both ends before returning it to service.

look_alikes:
  packet_loss:
    metrics: [out_of_sequence, sequence_naks_received, rx_discards]
    clear: Packets are not being lost.
    suspect: Packets are also being lost.
    missing: No sequence-error or discard counters, so packet loss cannot be excluded.

  bad_optic:
    metrics: [crc_errors, fec_uncorrectable_blocks, symbol_errors, rdma_symbol_errors, rx_power]
    clear: The link shows no rising errors and no fading light.
    suspect: The link shows errors or fading light, so an optic or cable may be failing.
    missing: No error counters or light levels for this link, so a bad optic cannot be excluded.
