"""Tokens, addresses and TLS."""

import logging
import socket
import stat

import psutil
import pyarrow as pa
import pytest
import trustme
from IPython.lib.pretty import pretty
from pyarrow import flight

import workbench as wb
from tests.engine.flight.plain import SALES, TOTAL, Plain, path
from workbench.engine.flight import server as server_module
from workbench.extension.flight.pages import connection_page, server_page

CALLS = {
    "list": Plain.names,
    "info": lambda plain: plain.info(path("sales")),
    "schema": lambda plain: plain.schema(path("sales")),
    "get": lambda plain: plain.get("sales"),
    "put": lambda plain: plain.put("new", SALES),
    "drop": lambda plain: plain.drop("sales"),
    "actions": lambda plain: plain.client.list_actions(plain.options),
    "exchange": lambda plain: plain.client.do_exchange(path("sales"), plain.options)[0].close(),
}


@pytest.mark.parametrize("call", CALLS)
def test_every_call_needs_the_token(serve, call):
    server = serve(uploads="replace")
    token = server.token
    plain = Plain(server)
    assert plain.is_served()  # which earns this connection nothing
    kind = OSError if call == "schema" else flight.FlightUnauthenticatedError
    values = ["", "Bearer", "Bearer wrong", token, f"Basic {token}", f"Bearer {token[:-1]}"]
    for headers in ([], *([("authorization", value)] for value in [*values, f"Bearer {token}x"])):
        plain.options = flight.FlightCallOptions(headers=headers)
        with pytest.raises(kind, match="valid token") as raised:
            CALLS[call](plain)
        assert token[:-1] not in str(raised.value)
    assert list(server.tables) == ["sales"]
    assert Plain(server).is_served()


def test_by_default_it_listens_on_loopback_with_a_new_token(serve):
    one, other = serve(), serve()
    assert one.token != other.token
    assert len(one.token) >= 43
    listening = [it for it in psutil.Process().net_connections() if it.status == "LISTEN"]
    hosts = {it.laddr.ip.removeprefix("::ffff:") for it in listening if it.laddr.port == one.port}
    assert hosts == {"127.0.0.1"}


def test_the_token_is_shown_nowhere(serve, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    server = serve()
    with wb.connect(server.address, token=server.token) as remote:
        things = [server, server.token, vars(server), remote, vars(remote.transport)]
        things += [remote.table("sales"), server_page(server), connection_page(remote)]
        shown = [show(thing) for thing in things for show in (repr, pretty)]
    assert "units" in shown[-1]
    for mistake in (
        lambda: wb.connect(f"grpc://{server.token}@127.0.0.1:{server.port}"),
        lambda: wb.connect(server.address, token_file=server.token),
        lambda: wb.connect(server.address, token=f"{server.token}\n"),
        lambda: wb.connect(server.address, token=f"{server.token}x").tables(),
    ):
        with pytest.raises(wb.RemoteError) as raised:
            mistake()
        shown.append(str(raised.value))
    assert "refused the token" in shown[-1]
    assert server.token not in "".join([*shown, caplog.text, *capfd.readouterr()])


def test_token_files_and_the_environment(serve, tmp_path, monkeypatch):
    file = tmp_path / "token"
    first, second = serve(token_file=file), serve(token_file=file)
    assert first.token == second.token == file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert wb.connect(first.address, token_file=file).aql(TOTAL).to_list() == [14]
    monkeypatch.delenv("WORKBENCH_TOKEN", raising=False)
    with pytest.raises(wb.RemoteError, match="token is missing"):
        wb.connect(first.address)
    monkeypatch.setenv("WORKBENCH_TOKEN", first.token)
    assert wb.connect(first.address).aql(TOTAL).to_list() == [14]


@pytest.mark.parametrize("token", ["", "short", "with a space in the middle", 7, False])
def test_a_weak_token_is_refused(serve, token):
    with pytest.raises(wb.RemoteError, match="token"):
        serve(token=token)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1", "127.0.0.1.invalid"])
def test_any_other_address_needs_tls(serve, host, monkeypatch):
    monkeypatch.setattr(server_module, "FlightServer", lambda *_: pytest.fail("It would listen."))
    with pytest.raises(wb.RemoteError, match="needs TLS"):
        serve(host=host)


@pytest.mark.parametrize(
    "address", ["grpc://192.0.2.1:8815", "grpc+tcp://localhost.invalid:1", "[2001:db8::1]:8815"]
)
def test_no_token_goes_to_another_machine_in_the_clear(address, monkeypatch):
    monkeypatch.setattr(flight, "connect", lambda *_, **__: pytest.fail("It would connect."))
    with pytest.raises(wb.RemoteError, match="in the clear"):
        wb.connect(address, token="x" * 20)


def test_no_token_goes_through_a_proxy_in_the_clear(serve, monkeypatch):
    server = serve()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        remote = wb.connect(server.address, token=server.token)
        assert remote.aql(TOTAL, timeout=10).to_list() == [14]


def test_tls(serve, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    server = serve(certificate=issued.cert_chain_pems[0].bytes(), key=tmp_path / "key.pem")
    trusted = authority.cert_pem.bytes()
    assert server.address.startswith("grpc+tls://127.0.0.1:")
    assert Plain(server, tls_root_certs=trusted).is_served()
    remote = wb.connect(server.address, token=server.token, certificate=trusted)
    assert remote.table("sales").to_arrow() == SALES
    with pytest.raises(flight.FlightUnauthenticatedError):
        Plain(server, headers=[], tls_root_certs=trusted).names()
    stranger = trustme.CA().cert_pem.bytes()
    for address, certificate in ((server.address, stranger), (f"127.0.0.1:{server.port}", None)):
        with pytest.raises(wb.RemoteError, match="cannot be reached"):
            wb.connect(address, token=server.token, certificate=certificate).tables()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"key": b"-----BEGIN"}, "both"),
        ({"certificate": b"x", "key": b"x"}, "PEM"),
        ({"certificate": b"-----BEGIN", "key": b"-----BEGIN"}, "cannot listen"),
        ({"port": -1}, "port"),
        ({"host": ""}, "host"),
        ({"uploads": True}, "uploads"),
        ({"timeout": None}, "timeout"),
        ({"queries": 0}, "queries"),
        ({"upload_limit": "much"}, "upload_limit"),
        ({"tables": ["sails"]}, "no table named `sails`"),
        ({"tables": pa.table({"a": [1]})}, "dict of tables"),
    ],
)
def test_mistaken_options(serve, options, words):
    with pytest.raises(wb.RemoteError, match=words):
        serve(**options)


def test_a_port_is_not_shared_and_is_freed(serve):
    first = serve()
    with pytest.raises(wb.RemoteError, match="cannot listen"):
        serve(port=first.port)
    first.close()
    assert repr(first).endswith("closed>")
    assert Plain(serve(port=first.port)).is_served()
