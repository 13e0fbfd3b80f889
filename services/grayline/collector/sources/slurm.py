"""Slurm's jobs JSON, from slurmrestd, `squeue --json` or `sacct --json`."""

from typing import Any

import msgspec

from grayline.collector.sources.base import UNTIMED, DecodeError, Sink, parse_json
from grayline.model.facts import Job, JobState
from grayline.model.names import device_name
from grayline.protocols.slurm import expand_hostlist, gpu_indices

# A suspended or requeued job loads no hardware, so it counts as pending.
_SLURM_STATES: dict[JobState, str] = {
    "running": "RUNNING RESIZING SIGNALING",
    "pending": "PENDING CONFIGURING SUSPENDED STOPPED REQUEUED REQUEUE_HOLD REQUEUE_FED RESV_DEL_HOLD",
    "completed": "COMPLETED COMPLETING STAGE_OUT",
    "failed": "FAILED NODE_FAIL BOOT_FAIL OUT_OF_MEMORY LAUNCH_FAILED SPECIAL_EXIT",
    "cancelled": "CANCELLED TIMEOUT DEADLINE PREEMPTED REVOKED",
}
_STATES = {word: state for state, words in _SLURM_STATES.items() for word in words.split()}


class SlurmDecoder:
    def __init__(self, device: str) -> None:
        self._unfinished: dict[str, Job] = {}

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        jobs: dict[str, Job] = {}
        problems = []
        for entry in _entries(parse_json(payload)):
            job_id = _job_id(entry)
            try:
                jobs[job_id] = _job(job_id, entry)
            except ValueError as error:
                problems.append(f"job {job_id or 'without an id'}: {error}")
                if job_id in self._unfinished:
                    jobs[job_id] = self._unfinished[job_id]
        sink.facts(jobs.values())
        sink.facts(
            msgspec.structs.replace(job, state="gone") for job in self._unfinished.values() if job.id not in jobs
        )
        self._unfinished = {job.id: job for job in jobs.values() if job.state in ("pending", "running")}
        if problems:
            raise DecodeError(f"{len(problems)} unreadable job(s), first {problems[0]}", partial=bool(jobs))


def _entries(document: object) -> list[dict[str, Any]]:
    if not isinstance(document, dict) or not isinstance(document.get("jobs"), list):
        raise DecodeError("not Slurm's jobs JSON: there is no `jobs` list")
    if document.get("errors") and not document["jobs"]:
        # With the controller unreachable the list is empty, which must not end every job.
        raise DecodeError(f"Slurm reported an error: {str(document['errors'])[:200]}")
    return [entry if isinstance(entry, dict) else {} for entry in document["jobs"]]


def _job_id(entry: dict[str, Any]) -> str:
    number = entry.get("job_id")
    if isinstance(number, dict):
        number = number.get("number")
    return str(number) if isinstance(number, int | str) else ""


def _state(entry: dict[str, Any]) -> JobState:
    words = entry.get("job_state") or entry.get("state")
    if isinstance(words, dict):
        words = words.get("current")
    for word in words if isinstance(words, list) else [words]:
        if state := _STATES.get(str(word).upper().partition(" ")[0]):
            return state
    raise ValueError(f"unknown state {str(words)[:40]}")


def _job(job_id: str, entry: dict[str, Any]) -> Job:
    if not job_id:
        raise ValueError("no `job_id`")
    nodes = tuple(map(device_name, expand_hostlist(str(entry.get("nodes") or ""))))
    detail = entry.get("gres_detail")
    gpus = tuple(gpu_indices(str(gres)) for gres in detail) if isinstance(detail, list) else ()
    return Job(
        UNTIMED,
        job_id,
        _state(entry),
        nodes,
        gpus if len(gpus) == len(nodes) and any(gpus) else (),
        name=str(entry.get("name") or "")[:256],
        user=str(entry.get("user_name") or entry.get("user") or "")[:256],
    )
