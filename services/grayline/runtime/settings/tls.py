"""TLS for either end of a connection. Peers are always verified."""

import logging
import ssl
from pathlib import Path

from grayline.model.errors import InputError
from grayline.runtime.settings.section import Section

log = logging.getLogger(__name__)
_Version = tuple[int, int] | None


class ClientTls(Section, frozen=True, kw_only=True):
    # Without it, the system's certificate authorities are trusted.
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("cert_file and key_file go together")

    def context(self, *protocols: str) -> ssl.SSLContext:
        """Shared, so never change it. Ask again for each connection: it follows the files. `protocols` are ALPN's."""
        files = (self.ca_file, self.cert_file, self.key_file)
        versions = [_version(file) for file in files if file]
        seen, context = _client_contexts.get((self, protocols), (None, None))
        if context is None or seen != versions:
            try:
                context = _context(ssl.Purpose.SERVER_AUTH, *files)
                if protocols:
                    context.set_alpn_protocols(protocols)
            except InputError as error:
                if context is None:
                    raise
                # A certificate and its key are seldom replaced at the same instant.
                log.warning("%s; the earlier files stay in use", error)
            _client_contexts[self, protocols] = versions, context
        return context


_client_contexts: dict[tuple[ClientTls, tuple[str, ...]], tuple[list[_Version], ssl.SSLContext]] = {}


class ServerTls(Section, frozen=True, kw_only=True):
    cert_file: Path
    key_file: Path
    # When set, clients must present a certificate signed by this authority.
    client_ca_file: Path | None = None

    def context(self) -> ssl.SSLContext:
        context = _context(ssl.Purpose.CLIENT_AUTH, self.client_ca_file, self.cert_file, self.key_file)
        if self.client_ca_file is not None:
            context.verify_mode = ssl.CERT_REQUIRED
        return context


def read_pem(path: Path | None) -> bytes | None:
    try:
        return None if path is None else path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _version(path: Path) -> _Version:
    try:
        status = path.stat()
    except OSError:
        return None
    # Unlike the time of modification, no copy preserves this one.
    return status.st_ino, status.st_ctime_ns


def _context(purpose: ssl.Purpose, ca: Path | None, cert: Path | None, key: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=ca)
    except OSError as error:
        raise InputError(f"cannot load the certificate authority {ca}: {error}") from None
    try:
        if cert is not None:
            context.load_cert_chain(cert, key)
    except OSError as error:
        raise InputError(f"cannot load the certificate {cert} with the key {key}: {error}") from None
    return context
