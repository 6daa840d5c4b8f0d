import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tests.engine.streams.actions.support import AWKWARD, action, numbers
from tests.servers import HOST, mail_server
from workbench.engine.streams.actions.senders import mail

SENDER = "Rules <rules@example.test>"
TO_ANN = action("email", "ann@example.test")


@pytest.mark.parametrize("text", [AWKWARD, "=?utf-8?q?=0D=0ABcc:_x@example.test?= " * 3])
def test_event_text_adds_no_header(start, text):
    send = action("email", "ann@example.test, Bob <bob@example.test>", "Saw ${x}", "${x}\n.\nend")
    with mail_server() as server:
        dispatcher = start(smtp=f"smtp://{HOST}:{server.port}", sender=SENDER)
        dispatcher.run([{"x": text}], send).close()
    [(recipients, message)] = server.mails
    assert recipients == ["ann@example.test", "bob@example.test"]
    assert (message["From"], message["Bcc"]) == (SENDER, None)
    assert message["Subject"].split() == f"Saw {text}".split()
    assert message.get_content().splitlines() == f"{text}\n.\nend".splitlines()


def test_only_a_temporary_refusal_is_tried_again(start):
    with mail_server() as server:
        server.replies += ["550 No thanks", "451 Later"]
        dispatcher = start(smtp=f"smtp://{HOST}:{server.port}", sender=SENDER)
        dispatcher.run(numbers(2), TO_ANN).close()
    assert dispatcher.errors == ["The mail server answered 550: No thanks"]
    [(_, message)] = server.mails
    assert (message["Subject"], message.get_content().strip()) == ("watch", '{"n":1}')


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_logging_in_needs_a_trusted_certificate(start, monkeypatch, tmp_path, scheme):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(context)
    passwords = set()

    def authenticate(server, session, envelope, mechanism, login):
        passwords.add(login.password)
        return AuthResult(success=True)

    tls = {"tls_context": context}
    if scheme == "smtps":
        tls = {"ssl_context": context, "auth_require_tls": False}
    with mail_server(authenticator=authenticate, **tls) as server:
        dispatcher = start(smtp=f"{scheme}://ann:p%40ss@{HOST}:{server.port}", sender=SENDER)
        dispatcher.run(numbers(1), TO_ANN)
        assert not passwords
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        dispatcher.run(numbers(1), TO_ANN).close()
    [error] = dispatcher.errors
    assert "certificate verify failed" in error
    assert (passwords, len(server.mails)) == ({b"p@ss"}, 1)


def test_a_password_does_not_travel_in_the_clear(start, monkeypatch):
    monkeypatch.setattr(mail, "LOOPBACK", ())
    with mail_server(auth_require_tls=False) as server:
        dispatcher = start(smtp=f"smtp://ann:hunter2@{HOST}:{server.port}", sender=SENDER)
        dispatcher.run(numbers(1), TO_ANN)
    assert dispatcher.errors == ["The mail server offers no TLS, so it gets no password."]


def test_a_missing_server_is_a_failure_that_says_what_to_give(start):
    [error] = start().run(numbers(1), TO_ANN).errors
    assert "wb.Outlets(smtp=" in error
