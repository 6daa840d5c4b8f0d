import pytest

import workbench as wb
from tests.engine.streams.actions.support import action, secret
from workbench.engine.streams.actions import check_action

WRONG_ACTIONS = {
    "Did you mean `webhook`": action("webhok", "x"),
    "1 to 3 arguments, not 0": action("alert"),
    "0 to 1 arguments, not 2": action("log", "a", "b"),
    "must be text": action("log", 5),
    "severities": action("alert", "ops", "loud", "message"),
    "not `ftp:": action("webhook", "ftp://127.0.0.1/x"),
    "names a host": action("slack", "#alerts"),
    "not `http://127.0.0.1:port`": action("webhook", "http://127.0.0.1:port"),
    "email addresses": action("email", "a@example.test\nBcc: b@example.test"),
    "not `nobody`": action("email", "nobody"),
    "topic": action("kafka", "two words"),
    "name of a table": action("db_write", ""),
    "JSON object": action("db_write", "t", "[${x}]"),
}


@pytest.mark.parametrize("message", WRONG_ACTIONS)
def test_an_action_that_cannot_work_is_refused(message):
    with pytest.raises(wb.StreamError, match=message):
        check_action(WRONG_ACTIONS[message])


def test_a_bound_value_is_in_no_repr_or_error():
    wrong = action("WEBHOOK", secret("htp://hunter2"), "body")
    with pytest.raises(wb.StreamError) as caught:
        check_action(wrong)
    assert "hunter2" not in str(caught.value)
    assert repr(wrong) == "webhook('***', 'body')"


@pytest.mark.parametrize(
    "options",
    [
        {"database": "mysql://ann:hunter2@localhost/shop"},
        {"database": "host=localhost password=hunter2"},
        {"smtp": "ann:hunter2@localhost"},
        {"sender": "nobody"},
        {"kafka": 9092},
        {"timeout": 0},
        {"retries": -1},
        {"backoff": float("nan")},
    ],
    ids=str,
)
def test_wrong_outlets_name_the_option(options):
    with pytest.raises(wb.StreamError, match=next(iter(options))) as caught:
        wb.Outlets(**options)
    assert "hunter2" not in str(caught.value)


def test_outlets_hide_their_secrets():
    outlets = wb.Outlets(
        database="postgresql://localhost/shop?password=hunter1",
        smtp="smtp://ann@example.test:hunter2@localhost",
        sender="rules@example.test",
        kafka={"bootstrap.servers": "localhost:9092", "sasl.password": "hunter3"},
    )
    assert "hunter" not in repr(outlets)
    assert "localhost:9092" in repr(outlets)
    assert outlets.conceal("hunter1 hunter2 hunter3") == "*** *** ***"
