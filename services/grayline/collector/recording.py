"""Writes captures."""

import gzip
import io
import lzma
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from grayline.model.clock import to_datetime
from grayline.model.errors import GraylineError, InputError

# Protobuf can happen to be valid UTF-8, but is no text to read.
_BINARY_SOURCES = ("gnmi",)


class Recorder:
    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self.lines = 0
        # Writing is done from within readers, which must not take a full disk for their target's fault.
        self.failure: OSError | None = None

    def write(self, time: int, source: str, target: str, payload: bytes) -> None:
        line: dict[str, object] = {"time": to_datetime(time), "source": source, "target": target}
        try:
            line |= {"payload_base64": payload} if source in _BINARY_SOURCES else {"payload": payload.decode()}
        except UnicodeDecodeError:
            line["payload_base64"] = payload
        try:
            self._file.write(msgspec.json.encode(line) + b"\n")
        except OSError as error:
            self.failure = error
        else:
            self.lines += 1


@contextmanager
def recording(path: Path) -> Iterator[Recorder]:
    """A new file that only its owner can read, compressed if its name says so. One left empty is removed."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise InputError(f"cannot create {path}: {error.strerror}") from None
    with ExitStack() as stack:
        plain = stack.enter_context(os.fdopen(descriptor, "wb"))
        file: io.BufferedIOBase = plain
        if path.suffix == ".gz":
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, plain))
        elif path.suffix == ".xz":
            file = stack.enter_context(lzma.LZMAFile(plain, "wb", preset=1))
        recorder = Recorder(file)
        try:
            yield recorder
        finally:
            try:
                stack.close()
            except OSError as error:
                recorder.failure = error
            if not recorder.lines:
                path.unlink()
    if recorder.failure:
        raise GraylineError(f"cannot write {path}: {recorder.failure.strerror}")
