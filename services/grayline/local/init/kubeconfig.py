"""The server and the credentials of one context of a kubeconfig. No program that the file names is run."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from grayline.model.errors import InputError
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import load_yaml

_MAX_BYTES = 4 << 20


class _Cluster(msgspec.Struct, rename="kebab"):
    server: str
    certificate_authority: str | None = None
    certificate_authority_data: bytes | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: str | None = None
    proxy_url: str | None = None


class _User(msgspec.Struct, rename="kebab"):
    token: str | None = None
    token_file: str | None = msgspec.field(default=None, name="tokenFile")
    client_certificate: str | None = None
    client_certificate_data: bytes | None = None
    client_key: str | None = None
    client_key_data: bytes | None = None


class _Context(msgspec.Struct):
    cluster: str
    user: str = ""


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    # Entries of other contexts are not looked into, so they cannot be in the way.
    clusters: list[dict[str, Any]] | None = None
    contexts: list[dict[str, Any]] | None = None
    users: list[dict[str, Any]] | None = None


_Entry = TypeVar("_Entry", _Cluster, _Context, _User)


class Kubeconfig(msgspec.Struct, frozen=True):
    context: str
    url: str
    # By the setting that each is for (`token`, `ca_file`, `cert_file`, `key_file`): a file, or what it would hold.
    files: dict[str, Path | bytes]


def read_kubeconfig(path: Path, context: str | None, token_file: Path | None) -> Kubeconfig:
    """With `token_file`, the context's own credentials are not used."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES >> 20} MiB")
        return _resolve(msgspec.convert(load_yaml(content), _File), path.absolute().parent, context, token_file)
    except OSError as error:
        raise InputError(f"cannot read the kubeconfig {path}: {error.strerror}") from None
    except (TextError, ValueError) as error:
        raise InputError(f"the kubeconfig {path} is not usable: {error}") from None


def _resolve(file: _File, folder: Path, chosen: str | None, token_file: Path | None) -> Kubeconfig:
    if not (name := chosen or file.current_context):
        raise ValueError("it has no current-context; choose one with --context")
    context = _entry(file.contexts, "context", name, _Context)
    cluster = _entry(file.clusters, "cluster", context.cluster, _Cluster)
    if cluster.insecure_skip_tls_verify or not cluster.server.startswith("https://"):
        raise ValueError(f"{cluster.server} would not be verified, and grayline sends credentials to no such server")
    if cluster.tls_server_name or cluster.proxy_url:
        raise ValueError("grayline supports neither tls-server-name nor proxy-url")
    user = _User() if token_file or not context.user else _entry(file.users, "user", context.user, _User)
    choices: dict[str, tuple[bytes | None, str | Path | None]] = {
        "token": (user.token.encode() if user.token else None, token_file or user.token_file),
        "ca_file": (cluster.certificate_authority_data, cluster.certificate_authority),
        "cert_file": (user.client_certificate_data, user.client_certificate),
        "key_file": (user.client_key_data, user.client_key),
    }
    files = {key: data or folder / (path or "") for key, (data, path) in choices.items() if data or path}
    if "token" not in files and not {"cert_file", "key_file"} <= files.keys():
        raise ValueError(
            f"the context {name} has no lasting token or certificate; give a service account's with "
            "--kubernetes-token-file"
        )
    return Kubeconfig(name, cluster.server, files)


def _entry(entries: list[dict[str, Any]] | None, kind: str, name: str, shape: type[_Entry]) -> _Entry:
    for entry in entries or ():
        if str(entry.get("name")) == name:
            return msgspec.convert(entry.get(kind) or {}, shape)
    raise ValueError(f"it has no {kind} named {name}")
