import re

import pytest

import workbench as wb

MARK = re.compile(r"\[(\w+) ([^]]+)\]")
CASES = """
[PERSON Anna Berger] of [ORGANIZATION Kelto Ltd] met Dr. [PERSON Okafor] in [LOCATION New York].
[ORGANIZATION Kelto Inc.] hired [PERSON Tom Zielke], and [PERSON Zielke]'s team is new.
We like [ORGANIZATION Kelto], or [ORGANIZATION Kelto Ltd] in full.
She works for [ORGANIZATION Initech], and the CEO of [ORGANIZATION Globex] said no.
They acquired [ORGANIZATION Zentrix] from [ORGANIZATION Harbor Energy].
He works for [PERSON Anna] as Director of Sales.
The [ORGANIZATION Bank of Ireland] pays [MONEY $1.2 million] now.
It was [MONEY 300 euros] on [DATE March 3rd, 2024].
Call [PHONE +44 20 7946 0958] or [PHONE (212) 555-0147] at [TIME 3:30 pm] on [DATE 2024-05-06].
Write to [EMAIL a.b@example.co.uk] (see [URL https://example.com/a?b=1]).
You may march to the mall, and Will you bill me for order 20240506 of 12 items?
The account is DE89 3704 0044 0532 0130 00, and the version is 1.2.3 of the tool.
Frau [PERSON Müller] von der [ORGANIZATION Holzbau Meier GmbH & Co. KG] ist da.
Sie kommt am [DATE 3. März 2025] nach [LOCATION München].
Die Rechnung über [MONEY 1.250,50 €] ist seit dem [DATE 15.03.2024] um [TIME 14:30 Uhr] fällig.
Bitte rufen Sie Herrn [PERSON Jürgen von Arnim] unter [PHONE 030 1234567] an.
Die Lieferung geht an die [LOCATION Hauptstraße 12] in [LOCATION Frankfurt am Main].
Das Essen war kalt und die Bedienung hat die Rechnung vergessen.
"""


@pytest.mark.parametrize("marked", CASES.strip().splitlines())
def test_entities(marked):
    found = wb.Text([MARK.sub(r"\2", marked)]).entities().to_list()
    assert [(row["type"], row["entity"]) for row in found] == MARK.findall(marked)


def test_nothing_reaches_from_one_text_or_line_into_the_next():
    found = wb.Text(["I saw Mr", "Table for 5", "euros", "Anna Berger\nKelto Ltd"]).entities()
    assert [row["entity"] for row in found.to_list()] == ["Anna Berger", "Kelto Ltd"]
