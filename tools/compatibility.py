"""Refuses a change that would break a subscriber, a generated client or a stored record.

schemas/promises.json lists what has been promised. Run `python -m tools.compatibility` to check against it, and with
`--release` to add what is new and to freeze every Avro file as it is.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from google.protobuf import descriptor_pb2

ROOT = Path(__file__).resolve().parent.parent
PROMISES = "schemas/promises.json"
Facts = dict[str, str]
_DEFAULTED = " with a default"


def _avro_type(schema: Any, facts: Facts) -> str:
    """Its spelling. The fields of the records in it are added to `facts`."""
    if isinstance(schema, str):
        return schema
    if isinstance(schema, list):
        return " or ".join(sorted(_avro_type(member, facts) for member in schema))
    if schema["type"] == "record":
        facts[schema["name"]] = "record"
        for field in schema["fields"]:
            spelling = _avro_type(field["type"], facts)
            facts[f"{schema['name']}.{field['name']}"] = spelling + _DEFAULTED * ("default" in field)
        return str(schema["name"])
    inner = schema.get("items") or schema.get("values") or schema.get("logicalType")
    return f"{schema['type']} of {_avro_type(inner, facts)}"


def _avro_facts(path: Path, topic: str) -> Facts:
    schema, facts = json.loads(path.read_bytes()), dict[str, str]()
    facts["value"] = f"{schema.get('namespace')}.{_avro_type(schema, facts)}"
    return {f"avro {topic} {name}": fact for name, fact in facts.items()}


def _message_facts(scope: str, messages: Sequence[Any], enums: Sequence[Any]) -> Iterator[tuple[str, str]]:
    fields = descriptor_pb2.FieldDescriptorProto
    for enum in enums:
        yield from ((f"proto {scope}.{enum.name} {value.number}", value.name) for value in enum.value)
    for message in messages:
        for field in message.field:
            label = "repeated " if field.label == fields.LABEL_REPEATED else "optional " * field.proto3_optional
            in_oneof = field.HasField("oneof_index") and not field.proto3_optional
            oneof = f" in {message.oneof_decl[field.oneof_index].name}" if in_oneof else ""
            kind = field.type_name.lstrip(".") or fields.Type.Name(field.type).removeprefix("TYPE_").lower()
            yield f"proto {scope}.{message.name} {field.number}", f"{label}{kind} {field.name}{oneof}"
        yield from _message_facts(f"{scope}.{message.name}", message.nested_type, message.enum_type)


def _proto_facts(root: Path) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        output, names = Path(folder, "descriptors"), sorted(file.name for file in (root / "proto").glob("*.proto"))
        command = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=.", f"--descriptor_set_out={output}"]
        subprocess.run([*command, *names], cwd=root / "proto", check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    for file in files:
        yield from _message_facts(file.package, file.message_type, file.enum_type)
        for service, method in ((each, method) for each in file.service for method in each.method):
            takes = "stream " * method.client_streaming + method.input_type.lstrip(".")
            gives = "stream " * method.server_streaming + method.output_type.lstrip(".")
            yield f"proto {file.package}.{service.name}/{method.name}", f"{takes} -> {gives}"


def _topics(root: Path) -> Iterator[tuple[dict[str, Any], dict[int, Path]]]:
    for entry in yaml.safe_load((root / "schemas/topics.yaml").read_bytes()).values():
        yield entry, {number: root / "schemas/avro" / name for number, name in sorted(entry["schemas"].items())}


def current_facts(root: Path) -> Facts:
    facts = dict(_proto_facts(root))
    for entry, files in _topics(root):
        for number, path in files.items():
            canonical = json.dumps(json.loads(path.read_bytes()), sort_keys=True).encode()
            facts[f"frozen schema {number}"] = hashlib.sha256(canonical).hexdigest()[:16]
        if "cloud_event" in entry:
            facts |= _avro_facts(files[max(files)], entry["name"])
    return facts


def _without_defaults(old: Facts, new: Facts) -> Iterator[str]:
    for name, fact in new.items():
        if name not in old and old.get(name.rpartition(".")[0]) == "record" and not fact.endswith(_DEFAULTED):
            yield f"{name} is new and has no default, so older messages could not be read"


def _broken(old: Facts, new: Facts) -> Iterator[str]:
    for name, fact in old.items():
        if name not in new:
            yield f"{name} ({fact}) is gone"
        elif name.startswith("frozen") and new[name] != fact:
            yield f"{name} was edited; restore it, and give the topic a higher id with a new file"
        elif new[name] not in (fact, fact + _DEFAULTED):
            yield f"{name} was {fact}, and is now {new[name]}"
    yield from _without_defaults(old, new)


def problems(root: Path) -> list[str]:
    found = list(_broken(json.loads((root / PROMISES).read_bytes()), current_facts(root)))
    for entry, files in _topics(root):
        for old, new in pairwise(_avro_facts(path, entry["name"]) for path in files.values()):
            # Only grayline reads an internal topic, so a field may be dropped from it.
            found += _broken(old if "cloud_event" in entry else {name: old[name] for name in old if name in new}, new)
    return list(dict.fromkeys(found))


def main(argv: Sequence[str] | None = None, root: Path = ROOT) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.compatibility", description=__doc__)
    parser.add_argument("--release", action="store_true", help="promise everything as it is now")
    args = parser.parse_args(argv)
    if found := problems(root):
        print(*found, sep="\n", file=sys.stderr)
        return 1
    if args.release:
        (root / PROMISES).write_text(json.dumps(current_facts(root), indent=0, sort_keys=True) + "\n", "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
