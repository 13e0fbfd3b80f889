"""The file of pinned baselines, as `grayline baselines` writes it."""

from pathlib import Path

import msgspec

from grayline.model.errors import InputError
from grayline.model.tuning import Tuning
from grayline.processor.detect.pins import Pins
from grayline.runtime.text import TextError, decode


class BaselinesFile(msgspec.Struct, forbid_unknown_fields=True):
    baselines: Pins


def read_pins(tuning: Tuning) -> Pins:
    if tuning.baselines_file is None:
        return {}
    try:
        return msgspec.json.decode(decode(Path(tuning.baselines_file).read_bytes()), type=BaselinesFile).baselines
    except (OSError, TextError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"detection.baselines_file: {tuning.baselines_file}: {cause}") from None
