import ssl

import pytest
from aiohttp import web

from grayline.chatops.http import Http
from grayline.local.processes import free_port
from grayline.model.errors import InputError
from grayline.protocols.http import fetch, open_session
from grayline.runtime.authority import Authority
from grayline.runtime.settings.collector import HttpOptions
from grayline.runtime.settings.tls import ClientTls, ServerTls


@pytest.mark.parametrize("client", ["collector", "chatops"])
async def test_an_http_client_follows_its_certificate_through_a_renewal(tmp_path, client):
    authority, url = Authority(1), f"https://localhost:{(port := free_port())}/"

    def written(name, content):
        (tmp_path / f"{name}.new").write_text(content)
        return (tmp_path / f"{name}.new").replace(tmp_path / name)

    async def who_asks(request):
        connection = request.transport.get_extra_info("ssl_object")
        return web.Response(
            text=f"{connection.getpeercert()['subject'][0][0][1]} {connection.selected_alpn_protocol()}"
        )

    ca, (key, certificate) = written("ca", authority.certificate), authority.issue("server", ["localhost"])
    server = ServerTls(cert_file=written("s.crt", certificate), key_file=written("s.key", key), client_ca_file=ca)
    key, certificate = authority.issue("old", [])
    tls = ClientTls(ca_file=ca, cert_file=written("crt", certificate), key_file=written("key", key))
    # gNMI asks for HTTP/2 with the same files, which must not make these clients offer it.
    tls.context("h2")
    (context := server.context()).set_alpn_protocols(["h2"])
    await (runner := web.ServerRunner(web.Server(who_asks))).setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=context).start()
    async with open_session() as session:
        http = Http(session, tls)

        async def ask():
            return await (http.call("GET", url) if client == "chatops" else fetch(session, url, HttpOptions(tls=tls)))

        key, certificate = authority.issue("new", [])
        answers = [await ask()]
        for name, content in (("crt", certificate), ("key", key)):
            written(name, content)
            answers.append(await ask())
    await runner.cleanup()
    assert answers == [b"old None", b"old None", b"new None"]


def test_targets_with_the_same_files_share_a_context_and_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"certificate authority .*ca\.crt"):
        ClientTls(ca_file=tmp_path / "ca.crt").context()
    (tmp_path / "ca.crt").write_text(Authority(1).certificate)
    first, second = (ClientTls(ca_file=tmp_path / "ca.crt").context() for _ in range(2))
    assert (first is second, first.verify_mode) == (True, ssl.CERT_REQUIRED)
