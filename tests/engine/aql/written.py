"""Cases that are written one a line, as `query => what to expect`."""

from pathlib import Path

import pytest


def cases(beside, name):
    lines = Path(beside).with_name(name).read_text(encoding="utf-8").splitlines()
    pairs = [line.split(" => ") for line in lines if not line.startswith("#")]
    return [pytest.param(*pair, id=pair[0]) for pair in pairs]
