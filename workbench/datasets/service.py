"""What customers write to the shops' service desk, in English and German."""

import numpy as np
import pandas as pd

from workbench.datasets.draws import Draws, texts

TOPICS = ("delivery", "quality", "billing")
GERMAN_SHARE = 0.3
_PEOPLE = ("Anna Berger", "Tom Walker", "Priya Nair", "Jonas Keller", "Sofia Rossi", "Omar Haddad")
_FIRMS = {"en": ("Northpeak Ltd", "Fjellby Inc"), "de": ("Gipfelwerk GmbH", "Talwind AG")}
_CITIES = {"en": ("Oslo", "Dublin", "Prague", "Porto"), "de": ("München", "Wien", "Köln", "Bern")}
_MONTHS = {"en": ("March", "June", "October"), "de": ("März", "Juni", "Oktober")}
_GOODS = {
    "en": ("tent", "backpack", "stove", "jacket", "lantern"),
    "de": ("Rucksack", "Schlafsack", "Kocher", "Helm", "Kompass"),
}
# For each topic, how a pleased and a displeased customer begin.
_OPENINGS = {
    "en": (
        "The {good} reached {city} on {day} {month}. Great courier, and a quick delivery!",
        "The parcel with my {good} was due in {city} on {day} {month}. This delay is annoying.",
        "I love the {good} from {firm}. The fabric is sturdy and the zip works perfectly.",
        "The {good} from {firm} is not good. The seam was broken after a week, and the zip is bad.",
        "Thanks for the refund of €{price}.50 for the {good}. {person} was very helpful.",
        "The invoice for the {good} is wrong. You overcharged me by €{price}.50, says {person}.",
    ),
    "de": (
        "Der {good} kam am {day}. {month} in {city} an. Die Lieferung war sehr schnell!",
        "Das Paket mit dem {good} ist seit dem {day}. {month} verspätet. Das ist ärgerlich.",
        "Der {good} der {firm} ist hervorragend. Die Naht ist sauber und der Stoff robust.",
        "Der {good} der {firm} gefällt mir nicht. Die Naht war nach einer Woche kaputt.",
        "Danke für die Erstattung von {price},50 €. {person} war sehr freundlich.",
        "Die Rechnung für den {good} ist falsch. Laut {person} sind es {price},50 € zu viel.",
    ),
}
_CLOSINGS = {
    "en": (
        "",
        "You may write to {mailbox}@example.com.",
        "The driver must call +44 20 7946 0{price:03} before 9:30.",
        "You must not give my address to others.",
        "The order is at https://example.com/orders/{price}.",
    ),
    "de": (
        "",
        "Sie dürfen mir an {mailbox}@example.com schreiben.",
        "Der Fahrer muss vor 9:30 Uhr unter 030 23125{price:03} anrufen.",
        "Sie dürfen meine Adresse nicht weitergeben.",
        "Sie müssen nicht zurückrufen.",
    ),
}


def feedback(rows: int = 2_000, *, seed: int = 0) -> pd.DataFrame:
    """Messages made from a few patterns: `id`, `topic` and `body`.

    >>> feedback(10).shape
    (10, 3)
    """
    draws = Draws(rows, seed)
    topics, is_german = draws.below(len(TOPICS)), draws.chance(GERMAN_SHARE)
    openings = 2 * topics + draws.chance(np.array([0.5, 0.2, 0.7])[topics])
    numbers = np.column_stack([draws.below(1_000_000) for _ in range(8)]).tolist()
    bodies = [
        _body("de" if german else "en", opening, own)
        for german, opening, own in zip(is_german, openings, numbers, strict=True)
    ]
    columns = {"id": np.arange(1, rows + 1), "topic": texts(TOPICS, topics)}
    return pd.DataFrame(columns | {"body": pd.Series(bodies, dtype=str)})


def _body(language: str, opening: int, numbers: list[int]) -> str:
    choices = {
        "good": _GOODS[language],
        "city": _CITIES[language],
        "firm": _FIRMS[language],
        "month": _MONTHS[language],
        "end": _CLOSINGS[language],
        "person": _PEOPLE,
    }
    *picks, day, price = numbers
    chosen = {name: it[at % len(it)] for (name, it), at in zip(choices.items(), picks, strict=True)}
    pattern = f"{_OPENINGS[language][opening]} {chosen['end']}".strip()
    mailbox = chosen["person"].split()[0].lower()
    return pattern.format(**chosen, day=day % 28 + 1, price=price % 200 + 5, mailbox=mailbox)
