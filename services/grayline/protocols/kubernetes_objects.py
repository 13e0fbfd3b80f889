"""The few fields of a pod that grayline reads."""

import msgspec


class Part(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class Metadata(Part):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] | None = None
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None


class Spec(Part):
    node_name: str = ""


class Condition(Part):
    type: str = ""
    status: str = ""


class Status(Part):
    phase: str = ""
    pod_ip: str = msgspec.field(default="", name="podIP")
    conditions: list[Condition] | None = None


class Pod(Part):
    metadata: Metadata
    spec: Spec = msgspec.field(default_factory=Spec)
    status: Status = msgspec.field(default_factory=Status)
