"""`grayline dcgm-counters`: prints the counters file that dcgm-exporter needs."""

import argparse
from pathlib import Path

from grayline.collector.dcgm_counters import completed, counters_file, fields_of
from grayline.collector.sources.parsing.typed_text import to_text
from grayline.model.errors import InputError
from grayline.runtime.text import TextError

_LARGEST_FILE = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="the counters file in use, to print with what it lacks")
    parser.add_argument("--nvlink5", action="store_true", help="add Blackwell's NVLink errors; needs dcgm-exporter 4.1")


def run(args: argparse.Namespace) -> int:
    text = completed(_read(args.file), nvlink5=args.nvlink5) if args.file else counters_file(nvlink5=args.nvlink5)
    print(text, end="")
    return 0


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        fields = fields_of(text := to_text(content[:_LARGEST_FILE]))
    except TextError as error:
        raise InputError(f"{path}: {error}") from None
    if len(content) > _LARGEST_FILE or not all(
        field.upper().startswith("DCGM_") and line.count(",") >= 2 for field, line in fields.items()
    ):
        raise InputError(f"{path} is no counters file: each line is a comment, or `DCGM_FIELD, type, help`")
    return text
