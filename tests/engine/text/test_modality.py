import pytest

import workbench as wb

CASES = """
Staff must wear a badge and may bring a guest. | must, may
You must not smoke, and you may not eat here. | must not, must not
You don't have to sign, and you need not call. | need not, need not
No visitor may enter the lab. | must not
Under no circumstances, not even at night, shall the door be locked. | must not
The buyer shall not be required to pay. | need not
Smoking is prohibited, but pets are allowed. | must not, may
The report must not only list the costs. | must
It may or may not rain. | may
We met in May, and it is a must. |
Should you need help, you should call us. | should
Tickets cannot be refunded. | cannot
Der Kunde muss nicht unterschreiben. | need not
Der Kunde darf nicht unterschreiben. | must not
Sie dürfen die Daten auf keinen Fall an Dritte weitergeben. | must not
Sie müssen keine Gebühr zahlen. | need not
Niemand darf das Lager betreten. | must not
Mitarbeiter dürfen Daten, die vertraulich sind, nicht weitergeben. | must not
Wer nicht zahlt, muss die Ware zurückgeben. | must
Der Kunde muss zahlen, wenn er nicht widerspricht. | must
Der Kunde muss zahlen und erhält keine Ware. | must
Der Mieter muss lüften und darf nicht rauchen. | must, must not
Es gilt, dass die Tür nicht geöffnet werden darf. | must not
Der Antrag muss nicht nur vollständig sein. | must
Sie brauchen nicht zu warten. | need not
Wir brauchen keine Schrauben, und der Preis ist zu hoch. |
Der Antrag ist bis Freitag einzureichen. | must
Der Käufer hat die Ware zu prüfen. | must
Rauchen ist nicht gestattet. | must not
Die Behörde kann die Frist verlängern. | may
Das Zelt ist ein Muss. |
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_modality(case):
    sentence, expected = (part.strip() for part in case.split("|"))
    found = wb.Text([sentence]).modality().to_list()
    assert ", ".join(row["modality"] for row in found) == expected
    assert all(row["sentence"] == sentence for row in found)
