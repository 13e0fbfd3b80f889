# When a level is out of line. An anomaly is a lead for the correlator, never a page by itself.
#
#   floor    never out of line below this
#   times, margin   out of line above baseline x times + margin
#   limit    out of line above this whatever the baseline, so a fault present from the start is not learnt as normal
#   falls    true where lower is worse; every comparison above is reversed
#   persist  how many of the last five samples must be out of line
#
# A floor may name a setting of the `detection` section.

out_of_buffer: {floor: 5, times: 10, limit: 100}
rnr_naks_received: {floor: 1, times: 10, limit: 20}
pfc_rx_seconds: {floor: pause_share, times: 3, limit: 0.1}
pfc_tx_seconds: {floor: pause_share, times: 3, limit: 0.1}
pfc_rx_frames: {floor: 200, times: 5, limit: 20000}
pfc_tx_frames: {floor: 200, times: 5, limit: 20000}
pfc_watchdog_stormed: {limit: 0, persist: 1}
ecn_share: {floor: ecn_share, times: 2, limit: 0.15}
sequence_naks_received: {floor: 1, times: 10, limit: 100}
out_of_sequence: {floor: 1, times: 10, limit: 100}
rx_discards: {floor: 10, times: 10, limit: 10000}
crc_errors: {floor: 1, times: 10, limit: 50}
fec_uncorrectable_blocks: {floor: 0.5, times: 10, limit: 20}
rx_power: {falls: true, margin: 3}
sensor_health: {limit: 0, persist: 1}
step_seconds: {times: 1.1, persist: 3}
