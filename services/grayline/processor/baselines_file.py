"""The file of pinned baselines, as `grayline baselines` writes it."""

from pathlib import Path

import msgspec

from grayline.model.errors import InputError
from grayline.model.tuning import Tuning
from grayline.processor.detect.pins import Pins


class BaselinesFile(msgspec.Struct, forbid_unknown_fields=True):
    baselines: Pins


def read_pins(tuning: Tuning) -> Pins:
    if tuning.baselines_file is None:
        return {}
    try:
        text = Path(tuning.baselines_file).read_bytes()
        # A shell on Windows redirects output as UTF-16.
        encoding = "utf-16" if text[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return msgspec.json.decode(text.decode(encoding), type=BaselinesFile).baselines
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"detection.baselines_file: {tuning.baselines_file}: {cause}") from None
