"""A small Palo database of our own, and the way to the examples outside the repository."""

import os
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[5] / "shared" / "data" / "palo"
needs_examples = pytest.mark.skipif(
    not EXAMPLES.exists() and not os.environ.get("CI"), reason="needs the Palo example databases"
)

DATABASE = '''\
# Shops by accounts
[DATABASE]
4;6;1;
[DIMENSIONS]
0;"#_USER_";3;
1;"Shop";1;
2;"Account";1;
[DIMENSION 1]
1;"Shop";1;2;1;8;
[ELEMENTS DIMENSION 1]
7;"Oslo";1;1;0;0;2;1;2;;;
0;"Köln; ""Süd""";0;1;0;0;2;1;2;;;
2;"All";2;4;0;1;1;0;;0,7;1,0.5;
[DIMENSION 2]
2;"Account";1;2;1;5;
[ELEMENTS DIMENSION 2]
0;"Revenue";0;1;0;0;2;1;2;;;
1;"Cost";1;1;0;0;2;1;2;;;
2;"Profit";2;4;0;1;1;0;;0,1;1,-1;
3;"Note";3;2;0;0;2;1;4;;;
4;"Notes";4;4;1;1;1;0;;3;1;
[CUBES]
0;"#_Rights";0,1;1;0;0;
3;"Sales";1,2;2;1;1;
'''
CELLS = """\
[CUBE]
1.0;3,5;
[NUMERIC]
0,0;100;
7,0;40;
0,1;100;
[STRING]
0,3;"text";
"""


def write_database(folder, database=DATABASE, cells=CELLS):
    for name, content in (("database.csv", database), ("database_CUBE_3.csv", cells)):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
