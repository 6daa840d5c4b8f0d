"""The replies to `/cell/values` and `/cell/area`, in StOAP's words."""

from workbench.cli.cube.listing import list_area, spell
from workbench.engine.cubes.palo.cube import PaloCube
from workbench.engine.cubes.palo.records import parse_id
from workbench.engine.errors import CubeError, WorkbenchError


def answer(cube: PaloCube, request: str) -> str:
    """Only some errors end with a line break, because clients know them from StOAP."""
    if request.count("?") != 1:
        form = "/request?param1=value&param2=value&.."
        return f"Error: wrong request format. Should be of the form '{form}'."
    route, query = request.split("?")
    if route not in ROUTES:
        return f"{route}: Unsupported request. Only /cell/values and /cell/area are supported.\n"
    parameters = dict(pair.partition("=")[::2] for pair in query.split("&"))
    key, reply, error_prefix = ROUTES[route]
    if key not in parameters:
        return f"Error: the parameter '{key}' is required for {route}."
    if "cube" in parameters and parse_id(parameters["cube"]) != cube.id:
        return (
            f"Error: the parameter 'cubeId' ({parameters['cube']}) does not point to the"
            f" currently loaded cube (Id {cube.id})."
        )
    try:
        return reply(cube, parameters[key])
    except WorkbenchError as error:
        return f"{error_prefix}: {error.message}\n"


def _values(cube: PaloCube, text: str) -> str:
    paths = []
    for path in text.split(":"):
        items = path.split(",")
        if len(items) != len(cube.axes):
            raise CubeError("wrong number of elements in requested cellpath")
        paths.append(
            [_id(cube, at, item, f" in dimension {at + 1}") for at, item in enumerate(items)]
        )
    return "".join(f"{_cell(value)};;0;\n" for value in cube.cells(paths))


def _area(cube: PaloCube, text: str) -> str:
    lists = text.split(",")
    if len(lists) != len(cube.axes):
        raise CubeError("wrong number of dimensions in requested areapath")
    if "" in lists:
        raise CubeError("no element ids for at least one dimension in requested areapath")
    ids = [[_id(cube, at, item) for item in items.split(":")] for at, items in enumerate(lists)]
    cells = list_area(cube, ids, first_fastest=True)
    return "".join(f"{_cell(value)};{spell(path)};;0;\n" for path, value in cells)


def _id(cube: PaloCube, dimension: int, text: str, where: str = "") -> int:
    id = parse_id(text)
    if id is None or id not in cube.axes[dimension]:
        raise CubeError(f"requested element {text} does not exist{where}")
    return id


def _cell(value: float | None) -> str:
    return "1;0;" if value is None else f"1;1;{value:.15g}"


ROUTES = {
    "/cell/values": ("paths", _values, "Error in cell path"),
    "/cell/area": ("area", _area, "Error"),
}
