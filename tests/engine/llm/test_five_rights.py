import json

import pandas as pd
import pytest

import workbench as wb
from tests.engine.llm.mock import answers

ORDER = {
    "order": 17,
    "patient": "Ann Lee",
    "drug": "Amoxicillin",
    "dose": "500 mg",
    "route": "PO",
    "time": "2026-03-02 08:00",
}


def check(given, orders=(ORDER,), **options):
    return wb.LLM().five_rights(given, orders, preview=True, **options).facts.to_list()


@pytest.mark.parametrize(
    ("change", "compliant", "broken"),
    [
        ({}, True, []),
        ({"drug": " amoxicillin", "dose": "0,5g", "route": "oral"}, True, []),
        ({"dose": "500000 µg", "order": "17", "time": "2026-03-02 08:30"}, True, []),
        ({"order": 17.0}, True, []),
        ({"patient": "Ann Li"}, False, ["patient"]),
        ({"drug": "Ampicillin"}, False, ["drug"]),
        ({"dose": "500 mcg"}, False, ["dose"]),
        ({"route": "i.v."}, False, ["route"]),
        ({"time": "2026-03-02 07:29"}, False, ["time"]),
        ({"order": 18}, False, ["order"]),
        ({"order": None}, False, ["order"]),
        ({"dose": "1 g", "route": None}, False, ["dose"]),
        ({"dose": "10 ml"}, None, []),
        ({"dose": "500"}, None, []),
        ({"dose": "500,000 mcg"}, None, []),
        ({"patient": ""}, None, []),
        ({"time": None}, None, []),
    ],
)
def test_one_dose(change, compliant, broken):
    [row] = check([ORDER | change])
    assert (row["compliant"], row["broken"]) == (compliant, broken)


def test_a_schedule_with_two_drugs_a_taper_and_a_double_dose():
    evening = ORDER | {"time": "2026-03-02 20:00", "dose": "250 mg"}
    other = ORDER | {"drug": "Ibuprofen", "dose": "200 mg"}
    given = [
        evening | {"time": "2026-03-02 20:20"},
        evening | {"time": "2026-03-02 19:50"},
        evening | {"time": None},
        ORDER | {"patient": "Bo", "time": "2026-03-02 07:55"},
        ORDER,
        other,
    ]
    rows = check(given, [other, ORDER, evening])
    assert [row["broken"] for row in rows] == [["time"], [], [], ["patient"], [], []]
    assert [row["repeated"] for row in rows] == [True] + [False] * 5


def test_units_in_a_column_other_names_and_zones():
    given = [
        ORDER | {"dose": 500, "unit": unit, "time": "2026-03-02T09:00+01:00"}
        for unit in ("mg", "g")
    ]
    orders = pd.DataFrame([ORDER | {"time": "2026-03-02T08:00Z"}]).rename(columns={"time": "due"})
    rows = check(given, orders, time=("time", "due"))
    assert [row["right_dose"] for row in rows] == [True, False]
    assert (rows[0]["order"], rows[0]["compliant"]) == (17, True)


def test_only_breaches_are_asked_about_and_without_the_patient(server):
    server.reply = lambda request: answers(request, explanation="PATIENT_1 got PATIENT_2's dose.")
    rows = server.llm().five_rights([ORDER, ORDER | {"patient": "Bo Kim"}], [ORDER]).to_list()
    assert [row["llm_explanation"] for row in rows] == [None, "Bo Kim got Ann Lee's dose."]
    [request] = server.requests
    assert not any(each in json.dumps(request.body) for each in ("Lee", "Kim", "2026", "17"))


def test_empty_tables():
    none = pd.DataFrame([ORDER])[:0]
    assert check(none) == []
    assert check([ORDER], none)[0]["broken"] == ["order"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"drug": "drugs"}, "`given` has no column `drugs`"),
        ({}, {"drug": ("a", "b", "c")}, "`drug` takes"),
        ({}, {"within": 30}, "must be a duration"),
        ({"time": "morning"}, {}, "is not a time in row 1"),
        ({"time": "2026-03-02T08:00Z"}, {}, "have a zone"),
    ],
)
def test_wrong_input(change, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        check([ORDER | change], **options)
