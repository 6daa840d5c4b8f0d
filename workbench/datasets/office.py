"""Who writes to whom at the head office."""

import numpy as np
import pandas as pd

from workbench.datasets.draws import Draws, texts

TEAMS = {"Buying": 16, "Logistics": 22, "Marketing": 14, "Web shop": 18, "Finance": 10}
FIRST_NAMES = (
    *("Aino", "Bruno", "Clara", "Dario", "Elin", "Filip", "Greta", "Hugo", "Ines", "Jonas"),
    *("Kaisa", "Luca", "Marta", "Nils", "Olga", "Pavel", "Rita", "Sean", "Tereza"),
)
INITIALS = "BKMRS"
CONTACTS, SHARE_IN_TEAM = 330, 0.88


def staff() -> pd.DataFrame:
    """The people of the head office: `name`, `team` and `years` with the company.

    >>> staff().shape
    (80, 3)
    """
    teams = np.repeat(np.arange(len(TEAMS)), list(TEAMS.values()))
    names = [f"{name} {initial}" for initial in INITIALS for name in FIRST_NAMES][: len(teams)]
    years = 1 + Draws(len(teams), 0).below(15)
    return pd.DataFrame({"name": names, "team": texts(list(TEAMS), teams), "years": years})


def messages(*, seed: int = 0) -> pd.DataFrame:
    """A month of mail among `staff()`: `sender`, `recipient`, `messages`, `hours_to_reply`.

    Most of it stays within a team, and much of that goes to the team's first few people.
    """
    draws, names = Draws(CONTACTS, seed), staff()["name"]
    sizes = np.array(list(TEAMS.values()))
    ends = np.cumsum(sizes)
    senders = np.arange(CONTACTS) % len(names)
    own_teams = np.searchsorted(ends, senders, side="right")
    teams = np.where(draws.chance(SHARE_IN_TEAM), own_teams, draws.below(len(sizes)))
    recipients = (ends - sizes)[teams] + (draws.uniform() ** 2 * sizes[teams]).astype(np.int64)
    is_near = teams == own_teams
    table = pd.DataFrame(
        {
            "sender": texts(names, senders),
            "recipient": texts(names, recipients),
            "messages": 1 + draws.below(30) // np.where(is_near, 1, 3),
            "hours_to_reply": 1 + draws.below(8) * np.where(is_near, 1, 3),
        }
    )
    return table[senders != recipients].drop_duplicates(["sender", "recipient"], ignore_index=True)
