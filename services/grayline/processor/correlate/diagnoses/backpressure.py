"""A receiver that cannot drain its NIC."""

from grayline.model.kinds import Kind
from grayline.model.names import Place
from grayline.processor.correlate.case import Case, Docket, subject
from grayline.processor.correlate.fabric import Fabric

PAUSES_SENT = ("pfc_tx_seconds", "pfc_tx_frames")
PAUSES_RECEIVED = ("pfc_rx_seconds", "pfc_rx_frames")


def diagnose_backpressure(fabric: Fabric, docket: Docket) -> None:
    """Needs packets that found no buffer, and pauses or RNR NAKs to show that it holds others back.

    The NICs that count RNR NAKs are the senders, and are never the cause.
    """
    starved = fabric.anomalous("out_of_buffer")
    refused = fabric.anomalous("rnr_naks_received") if starved else {}
    for nic, since in starved.items():
        subjects = [subject("flow", end) for end in fabric.graph.ends(nic)]
        if docket.absorb(subjects, 1, under=[subject("device", Place(nic.device))]):
            continue
        case = Case(fabric, Kind.RECEIVER_BACKPRESSURE, [nic], since, subjects)
        case.jobs = fabric.jobs_crossing(nic, since)
        case.watch = [(nic, "out_of_buffer")]
        port = fabric.graph.peer(nic)
        partners = {host for run in case.jobs for host in run.job.nodes}
        senders = [each for each in refused if each != nic and (each.device in partners or not case.jobs)]

        case.symptom(nic, "out_of_buffer")
        pauses = case.symptom(nic, *PAUSES_SENT)
        pauses |= port is not None and case.symptom(port, *PAUSES_RECEIVED)
        if not pauses and not senders:
            continue
        for sender in senders[:3]:
            case.measure(sender, "rnr_naks_received")
        case.events += len(senders)
        case.summary = f"{nic} cannot drain what it receives" + (f" and holds back {port}" if port else "")
        case.suspect("The receiving process posts buffers more slowly than data arrives.")
        for look_alike in ("packet_loss", "bad_optic", "pfc_storm"):
            case.check(look_alike, fabric.graph.ends(nic))
        case.check("host_fault", [nic])
        docket.file(case)
