"""Settings given as variables: GRAYLINE_KAFKA__BOOTSTRAP is `kafka.bootstrap`."""

import re
from collections.abc import Mapping

from msgspec import inspect

from grayline.model.errors import InputError
from grayline.runtime.settings.reading.document import Document, compose_settings
from grayline.runtime.settings.reading.shapes import is_text, shape_at
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import construct_yaml

PREFIX = "GRAYLINE_"
CONFIG_VARIABLE = "GRAYLINE_CONFIG"
_NOT_SETTINGS = {CONFIG_VARIABLE, "GRAYLINE_CACHE_DIR"}
# The training helper's variables, which a shell that submits jobs will have.
_STEPS_PREFIX = "GRAYLINE_STEPS_"
# Kubernetes gives every pod such variables for each Service in its namespace, and ours are named grayline-*.
_SERVICE_LINK = re.compile(r"_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)$")


def is_setting(name: str, value: str) -> bool:
    if not name.startswith(PREFIX) or name in _NOT_SETTINGS or name.startswith(_STEPS_PREFIX):
        return False
    linked = _SERVICE_LINK.search(name) or (name.endswith("_PORT") and re.match("(tcp|udp|sctp)://", value))
    return "__" in name or not linked


def apply_environment(document: Document, environment: Mapping[str, str], root: inspect.Type) -> None:
    for name, text in sorted(environment.items()):
        if not is_setting(name, text):
            continue
        keys = tuple(name.removeprefix(PREFIX).lower().split("__"))
        section, shape = document.values, shape_at(root, keys[0])
        for depth, key in enumerate(keys[:-1], start=1):
            inner = section.get(key)
            # A copy, because a YAML alias may share this mapping with another section.
            section[key] = dict(inner) if isinstance(inner, dict) else {}
            section, shape = section[key], shape_at(shape, keys[depth])
            document.origins.setdefault(keys[:depth], name)
        try:
            section[keys[-1]] = text if is_text(shape) else construct_yaml(compose_settings(text))
        except TextError as error:
            raise InputError(f"{name}: {error.cause}") from None
        document.origins = {at: origin for at, origin in document.origins.items() if at[: len(keys)] != keys}
        document.origins[keys] = name
