"""Choosing and loading the cube, then handing over to the shell or the server."""

import argparse
import functools
import io
import logging
import sys
import time
import warnings

from workbench.cli.cube import pipes, requests
from workbench.cli.cube.shell import Shell
from workbench.engine.cubes.palo.cube import PaloCube
from workbench.engine.cubes.palo.database import CubeEntry, Database
from workbench.engine.cubes.palo.records import parse_id
from workbench.engine.errors import CubeError

LOG_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)

log = logging.getLogger(__package__)


def run(options: argparse.Namespace) -> None:
    if not options.server_mode and (options.request_pipe or options.reply_pipe):
        raise CubeError("Pipes are for the server.", hint="Add `--server-mode`.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(LOG_LEVELS[options.log_level])
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")

    database = Database(options.folder)
    cube = _load(_choose(database, options))
    print(f"Cube '{cube.name}' (Id {cube.id}) of {database.folder}: {len(cube)} filled cells.")
    if options.server_mode:
        answer = functools.partial(requests.answer, cube)
        pipes.serve(answer, options.request_pipe, options.reply_pipe)
    else:
        Shell(database, cube).run()


def _choose(database: Database, options: argparse.Namespace) -> CubeEntry:
    by_id = {cube.id: cube for cube in database.cubes}
    if options.cube is not None or len(by_id) < 2:
        id = parse_id(options.cube or "")
        return database.cube(id if id in by_id else options.cube)
    if options.server_mode:
        return database.cubes[0]
    for cube in database.cubes:
        print(f"  {cube.id}) {cube.name}")
    while True:
        try:
            id = parse_id(input("Please choose a cube and enter it's id: ").strip())
        except EOFError:
            raise CubeError("No cube was chosen.", hint="Name one with `--cube`.") from None
        if id in by_id:
            return by_id[id]


def _load(entry: CubeEntry) -> PaloCube:
    started = time.perf_counter()
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        cube = PaloCube(entry)
    for warning in caught:
        log.warning("%s", warning.message)
    log.info("Loaded %s in %.3f s", entry.path, time.perf_counter() - started)
    return cube
