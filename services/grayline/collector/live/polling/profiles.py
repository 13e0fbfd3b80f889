"""What to subscribe to on one switch: its profile, and a site's mapping file."""

from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec

from grayline.collector.sources.gnmi.paths import Dialect, PathSection
from grayline.collector.sources.otlp import SECONDS_IN
from grayline.model.errors import InputError
from grayline.protocols.gnmi import parse_path
from grayline.runtime.settings.sections.receivers import Encoding, GnmiTarget
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import load_yaml
from grayline.vendors import vendor_files


class Stream(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    target: str = ""
    origin: str = ""
    # In each path, and not in the request's prefix.
    origin_in_paths: bool = False
    encoding: Encoding = "proto"
    # Sampled at the target's `fast_interval_seconds`.
    fast: bool = False
    min_interval_seconds: Annotated[float, msgspec.Meta(ge=0.1, le=3600)] = 1
    on_change: bool = False
    # For changes: whether a value stands until the next. Not so for events, or where a sampled stream has it too.
    hold: bool = True
    # Not every release has it, so a refusal is no failure.
    optional: bool = False

    def __post_init__(self) -> None:
        try:
            for path in self.paths:
                parse_path(path)
        except InputError as error:
            raise ValueError(str(error)) from None

    @property
    def repeats_faster(self) -> bool:
        """Whether it only samples again what another stream has."""
        return self.fast and self.optional


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    subscriptions: list[Stream]
    connection_for_each_stream: bool = False
    # A path that is refused at a shorter interval is asked for at this one.
    fallback_interval_seconds: float = 0


class _MappingFile(msgspec.Struct, forbid_unknown_fields=True):
    subscriptions: list[Stream] = []
    mappings: list[PathSection] = []


@cache
def _built_in(name: str) -> Profile:
    return msgspec.yaml.decode(vendor_files("profile.yaml")[name].read_bytes(), type=Profile)


def _read(path: Path) -> _MappingFile:
    try:
        return msgspec.convert(load_yaml(path.read_bytes()), _MappingFile)
    except OSError as error:
        raise InputError(f"cannot read the mapping file {path}: {error.strerror}") from None
    except (TextError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None


def profile_of(target: GnmiTarget) -> tuple[Profile, Dialect]:
    own = _read(target.mapping_file) if target.mapping_file else _MappingFile()
    profile = _built_in(target.profile)
    streams = [*profile.subscriptions, *own.subscriptions]
    if target.encoding:
        streams = [msgspec.structs.replace(stream, encoding=target.encoding) for stream in streams]
    unit = target.pause_duration_unit
    return msgspec.structs.replace(profile, subscriptions=streams), Dialect(
        own.mappings, SECONDS_IN[unit] if unit else None
    )
