"""The processor service: telemetry in; digests, findings and topology out."""

from grayline.processor.stages import STAGES
from grayline.processor.worker import run_worker
from grayline.runtime.settings import Settings


async def serve(settings: Settings) -> None:
    await run_worker(settings, STAGES)
