"""The chart's values schema. Its `settings` part is derived from the settings types, so the two cannot drift apart."""

import json
from pathlib import Path
from typing import Any

import msgspec

from grayline.runtime.settings import Secret, Settings

Schema = dict[str, Any]
CHART = Path(__file__).resolve().parent.parent / "charts/grayline"

# What the templates work out for themselves, by the type that holds it.
_SET_BY_CHART = {
    "Settings": ("rpc", "health"),
    "CollectorSettings": ("shard", "shards"),
    "ChatopsSettings": ("listen", "server_tls", "url", "client_tls"),
}
_NOT_RULES = ("default", "description", "title")
_TEXT: Schema = {"type": "string"}
_SWITCH: Schema = {"type": "boolean"}
_NAME: Schema = {"type": "string", "pattern": r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", "maxLength": 253}
_KEY: Schema = {"type": "string", "pattern": r"^\.?[\w-][\w.-]*$"}


def _closed(properties: dict[str, Schema], *, required: bool = False) -> Schema:
    schema = {"type": "object", "additionalProperties": False, "properties": properties}
    return schema | {"required": list(properties)} if required else schema


def _map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _service() -> Schema:
    quantities = _map_of({"type": ["string", "number"]})
    properties = {
        "enabled": _SWITCH,
        "replicas": {"type": "integer", "minimum": 1, "maximum": 1024},
        "resources": _closed({"requests": quantities, "limits": quantities}),
        "tlsSecretName": _NAME,
        "service": _closed(
            {"type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]}, "annotations": _map_of(_TEXT)}
        ),
        "podAnnotations": _map_of(_TEXT),
        "podLabels": _map_of(_TEXT),
        "nodeSelector": _map_of(_TEXT),
        "tolerations": {"type": "array", "items": {"type": "object"}},
        "affinity": {"type": "object"},
        "priorityClassName": _TEXT,
    }
    return _closed(properties) | {"required": ["enabled", "replicas", "resources"]}


def _portable(schema: Schema) -> Schema:
    """The rules alone, with patterns that JSON Schema's dialect reads as Python does."""
    result = {key: value for key, value in schema.items() if key not in _NOT_RULES and value != []}
    if "pattern" in result:
        result["pattern"] = result["pattern"].replace(r"\A", "^").replace(r"\Z", "$")
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(result.get(key), dict):
            result[key] = _portable(result[key])
    if "anyOf" in result:
        result["anyOf"] = [_portable(choice) for choice in result["anyOf"]]
    if "properties" in result:
        result["properties"] = {name: _portable(field) for name, field in result["properties"].items()}
    return result


def _settings_types() -> dict[str, Schema]:
    references = {Secret: _ref("Secret"), Path: _ref("File")}
    types = msgspec.json.schema(Settings, schema_hook=references.__getitem__)["$defs"]
    for name, keys in _SET_BY_CHART.items():
        for key in keys:
            del types[name]["properties"][key]
    types = {name: _portable(schema) for name, schema in types.items()}
    used = json.dumps(types)
    return {name: schema for name, schema in types.items() if name == "Settings" or f'/{name}"' in used}


def values_schema() -> Schema:
    services = msgspec.yaml.decode((CHART / "services.yaml").read_bytes())
    image = {"repository": _TEXT, "tag": _TEXT, "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]}}
    values = {
        "image": _closed(image, required=True),
        "imagePullSecrets": {"type": "array", "items": _closed({"name": _NAME}, required=True)},
        "tls": _closed({"enabled": _SWITCH}, required=True),
        "settings": _ref("Settings"),
        "services": _closed(dict.fromkeys(services, _ref("Service")), required=True),
        # Helm adds this when the chart is another's dependency.
        "global": {"type": "object"},
    }
    own_types = {
        "Service": _service(),
        "SecretKey": _closed({"secretName": _NAME, "key": _KEY}, required=True),
        "File": {"anyOf": [_ref("SecretKey"), _closed({"configMapName": _NAME, "key": _KEY}, required=True)]},
        "Secret": _closed({"file": _ref("SecretKey")}, required=True),
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | _closed(values) | {"$defs": own_types | _settings_types()}


def chart_files() -> dict[Path, str]:
    return {CHART / "values.schema.json": json.dumps(values_schema(), indent=2) + "\n"}
