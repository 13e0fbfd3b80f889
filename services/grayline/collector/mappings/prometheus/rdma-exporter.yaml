# rdma_exporter. Each counter has mlx5's name, which bnxt_re took over in 2025, then bnxt_re's old one, then ionic's.

- prefix: rdma_
  component: "{rdma_port}"
  metrics:
    port_info: {metric: rdma_up, label: state, words: {active: 1, active_defer: 1, down: 0, init: 0, armed: 0, nop: 0}}
    # In words of four bytes.
    port_rcv_data_total: {metric: rdma_rx_bytes, scale: 4}
    port_xmit_data_total: {metric: rdma_tx_bytes, scale: 4}
    rx_bytes_total: rdma_rx_bytes
    tx_bytes_total: rdma_tx_bytes
    port_rcv_packets_total: rdma_rx_packets
    port_xmit_packets_total: rdma_tx_packets
    rx_pkts_total: rdma_rx_packets
    tx_pkts_total: rdma_tx_packets
    port_xmit_wait_total: transmit_wait
    link_downed_total: rdma_link_downs
    symbol_error_total: rdma_symbol_errors
    port_rcv_errors_total: rdma_rx_errors
    port_xmit_discards_total: rdma_tx_discards
    out_of_buffer_total: out_of_buffer
    rx_out_of_buffer_total: out_of_buffer
    resp_rx_outof_buf_total: out_of_buffer
    rnr_nak_retry_err_total: rnr_naks_received
    rnr_naks_rcvd_total: rnr_naks_received
    req_rx_rnr_retry_err_total: rnr_naks_received
    packet_seq_err_total: sequence_naks_received
    seq_err_naks_rcvd_total: sequence_naks_received
    out_of_sequence_total: out_of_sequence
    oos_drop_count_total: out_of_sequence
    resp_rx_outouf_seq_total: out_of_sequence
    local_ack_timeout_err_total: ack_timeouts
    to_retransmits_total: ack_timeouts
    np_ecn_marked_roce_packets_total: ecn_received
    rx_ecn_marked_pkts_total: ecn_received
    np_cnp_sent_total: cnp_sent
    np_cnp_pkts_total: cnp_sent
    tx_cnp_pkts_total: cnp_sent
    rp_cnp_handled_total: cnp_handled
    rx_cnp_pkts_total: cnp_handled
    link_error_recovery_total: rdma_link_recoveries
    port_rcv_remote_physical_errors_total: rdma_remote_errors
    local_link_integrity_errors_total: rdma_integrity_errors
    excessive_buffer_overrun_errors_total: rdma_buffer_overruns
    rp_cnp_ignored_total: cnp_ignored
    req_transport_retries_exceeded_total: "rdma_retries_exceeded:transport"
    max_retry_exceeded_total: "rdma_retries_exceeded:transport"
    req_tx_retry_excd_err_total: "rdma_retries_exceeded:transport"
    req_rnr_retries_exceeded_total: "rdma_retries_exceeded:rnr"
    rx_rdma_ucast_bytes_total: rdma_rx_bytes
    tx_rdma_ucast_bytes_total: rdma_tx_bytes
    rx_rdma_ucast_pkts_total: rdma_rx_packets
    tx_rdma_ucast_pkts_total: rdma_tx_packets
    req_rx_pkt_seq_err_total: sequence_naks_received
    tx_rdma_ack_timeout_total: ack_timeouts
    rx_rdma_ecn_pkts_total: ecn_received
    tx_rdma_cnp_pkts_total: cnp_sent
    rx_rdma_cnp_pkts_total: cnp_handled
    phy_rx_crc_errors_total: crc_errors
    phy_rx_corrected_bits_total: fec_corrected_bits
    phy_rx_pcs_symbol_err_total: symbol_errors
    phy_link_down_events_total: link_downs
  info:
    port_info: {attributes: {link_layer: "{link_layer}"}}

- prefix: rdma_roce_pfc_pause_
  component: "{rdma_port}"
  only: {direction: rx}
  metrics:
    frames_total: "pfc_rx_frames:{priority}"
    duration_total: {metric: "pfc_rx_seconds:{priority}", scale: 1.0e-6}

- prefix: rdma_roce_pfc_pause_
  component: "{rdma_port}"
  only: {direction: tx}
  metrics:
    frames_total: "pfc_tx_frames:{priority}"
    duration_total: {metric: "pfc_tx_seconds:{priority}", scale: 1.0e-6}

- component: "{netdev}"
  info:
    rdma_port_info: {aliases: ["{rdma_port}", "{pci_addr}"]}

# An InfiniBand port may have no netdev.
- component: "{rdma_port}"
  only: {netdev: ""}
  info:
    rdma_port_info: {aliases: ["{pci_addr}"]}
