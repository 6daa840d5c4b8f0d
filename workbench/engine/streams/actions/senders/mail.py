"""Email over SMTP."""

import contextlib
import email.utils
import smtplib
import ssl
from collections.abc import Sequence
from email.header import Header
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

from workbench.engine.streams.actions.definitions import addresses
from workbench.engine.streams.actions.messages import Message
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.actions.senders.sender import (
    Failures,
    Sender,
    Temporary,
    Undelivered,
    Unreachable,
)

SUBJECT_LENGTH = 500
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class MailSender(Sender):
    def __init__(self, outlets: Outlets) -> None:
        self._server = urlsplit(outlets.smtp or "")
        self._sender = outlets.sender or ""
        self._timeout = outlets.timeout
        self._connection: smtplib.SMTP | None = None

    def send(self, messages: Sequence[Message]) -> Failures:
        [message] = messages
        try:
            connection = self._connection or self._connect()
            recipients = addresses(message.target)
            refused = connection.send_message(self._compose(message), to_addrs=recipients)
        except smtplib.SMTPRecipientsRefused as error:
            code = max(code for code, _ in error.recipients.values())
            raise _refusal(code, ", ".join(error.recipients)) from None
        except smtplib.SMTPResponseException as error:
            raise _refusal(error.smtp_code, error.smtp_error) from None
        except (ssl.SSLError, smtplib.SMTPNotSupportedError) as error:
            raise Undelivered("The mail server cannot be used", error) from None
        except OSError as error:
            raise Unreachable("The mail server cannot be reached", error) from None
        if refused:  # the others have the mail, so it is not sent again
            raise Undelivered("The mail server refused some recipients", ", ".join(refused))
        return []

    def _connect(self) -> smtplib.SMTP:
        host, port = self._server.hostname, self._server.port or 0
        if host is None:
            raise Undelivered("There is no mail server. Give `wb.Outlets(smtp=, sender=)`")
        is_private = self._server.scheme == "smtps"
        context = ssl.create_default_context()
        with contextlib.ExitStack() as on_failure:
            connection = (
                smtplib.SMTP_SSL(host, port, timeout=self._timeout, context=context)
                if is_private
                else smtplib.SMTP(host, port, timeout=self._timeout)
            )
            on_failure.callback(connection.close)
            connection.ehlo_or_helo_if_needed()
            if not is_private and connection.has_extn("starttls"):
                connection.starttls(context=context)
                is_private = True
            if self._server.username:
                if not is_private and host not in LOOPBACK:
                    raise Undelivered("The mail server offers no TLS, so it gets no password")
                password = unquote(self._server.password or "")
                connection.login(unquote(self._server.username), password)
            on_failure.pop_all()
        self._connection = connection
        return connection

    def _compose(self, message: Message) -> EmailMessage:
        mail = EmailMessage()
        mail["From"], mail["To"] = self._sender, message.target
        mail["Date"] = email.utils.formatdate(localtime=True)
        domain = addresses(self._sender)[0].rpartition("@")[2]
        mail["Message-ID"] = email.utils.make_msgid(domain=domain)
        heading = message.content.heading[:SUBJECT_LENGTH]
        subject = "".join(sign if sign.isprintable() else " " for sign in heading)
        if "=?" in subject:  # it would be decoded as if it were a header's own encoding
            mail.set_raw("Subject", Header(subject, "utf-8", header_name="Subject").encode())
        else:
            mail["Subject"] = subject
        mail.set_content(message.content.text, cte="quoted-printable")
        return mail

    def disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with contextlib.closing(connection), contextlib.suppress(OSError):
                connection.quit()


def _refusal(code: int, reply: str | bytes) -> Undelivered:
    kind = Temporary if 400 <= code < 500 else Undelivered
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return kind(f"The mail server answered {code}", text)
