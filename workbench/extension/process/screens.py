"""What the browser gets for each view."""

from dataclasses import dataclass, field
from typing import Any

from workbench.engine.errors import LimitError, ProcessError
from workbench.engine.process.clock import Clock
from workbench.engine.process.drawing import bpmn_scene, net_scene, to_svg
from workbench.engine.process.drawing.maps import MOST_ACTIVITIES
from workbench.engine.process.drawing.painting import COUNTS, TIMES, ComparingPainter, Painter
from workbench.engine.process.drawing.scene import Choice, Scene
from workbench.extension.process import choices, lists, panels
from workbench.extension.process.study import Study
from workbench.extension.process.subject import Subject, Trail
from workbench.extension.table.cells import shorten

LONGEST_TITLE = 200
SENTENCES = 5

type Screen = dict[str, Any]


@dataclass
class Drawn:
    """`detail` is None unless the view has what was chosen. `sentences` are for static forms."""

    content: Screen
    detail: Screen | None = None
    scene: Scene | None = None
    sentences: list[str] = field(default_factory=list)

    def to_screen(self) -> Screen:
        scene = self.scene
        picture = scene and {
            "svg": to_svg(scene, stand_alone=False),
            "title": scene.title,
            "size": scene.size,
            "legend": scene.legend,
        }
        return {"content": self.content, "detail": self.detail, "picture": picture}


def _title(choice: Choice) -> str:
    return shorten(choices.describe(choice), LONGEST_TITLE)


def frame(subject: Subject, trail: Trail, filters: list[Choice]) -> Screen:
    """What all views share."""
    screen: Screen = {"views": subject.views, "filters": None, "given": subject.model is not None}
    if subject.comparison or not subject.study:
        return screen | {"title": repr(subject.source).strip("<>").partition(";")[0]}
    first = subject.study
    whole = first.log.events.case_count
    chips = []
    for choice, study in zip(filters, trail.studies[1:], strict=True):
        left = study.log.events.case_count
        note = f"{left:,} of {whole:,} cases ({left / max(whole, 1):.0%})"
        chips.append({"text": _title(choice), "exclude": bool(choice.get("exclude")), "note": note})
    header = first.remember("header", None, lambda: panels.header(first.log))
    return screen | {"title": panels.size(trail.study.log), "filters": chips, "header": header}


def process_map(
    subject: Subject,
    study: Study,
    activities: int | None,
    percent: float | None,
    measure: str,
    choice: Choice | None,
) -> Drawn:
    total, clock, comparison = len(study.activities), study.log.events.clock, subject.comparison
    most = min(total, MOST_ACTIVITIES)
    map = study.map(min(activities or study.usual_activities, most))
    percent = map.usual_percent if percent is None else percent
    paths, detail = map.paths(percent), None
    is_part = choice and choices.kind_of(choice) in ("activity", "path")
    if choice and is_part and (facts := panels.on_map(choice, map, clock)):
        detail = {"title": _title(choice), "facts": facts, "names": comparison and comparison.names}
        if "path" in choice and (path := tuple(choice["path"])) not in paths:
            paths.append(path)

    if comparison:
        painter: Painter = ComparingPainter(measure, clock, comparison.names)
        heading, entries = "Largest differences", panels.differences(map, comparison.names)
    else:
        painter, heading = Painter(measure, clock), "Where most time is lost"
        entries = study.remember("bottlenecks", map, lambda: panels.bottlenecks(map, clock))
    content = {
        "activities": {"shown": len(map.activities), "total": total, "most": most},
        "paths": {"shown": len(paths), "total": map.path_count, "percent": percent},
        "measures": COUNTS + TIMES if clock.timed else COUNTS,
        "notable": {"heading": heading, "entries": entries},
    }
    sentences = [
        f"The map has {len(map.activities):,} of {total:,} activities, "
        f"and {len(paths):,} of their {map.path_count:,} paths."
    ]
    sentences += [f"{heading}: {it['text']} ({it['note']})." for it in entries[:1]]
    if not comparison:
        sentences[:0] = [it.strip() for it in study.log.summary().split(";")[1:]]
    return Drawn(content, detail, map.scene(paths, painter), sentences)


def model(trail: Trail, view: str, choice: Choice | None) -> Drawn:
    study = trail.studies[-1] if trail.studies else None
    clock = study.log.events.clock if study else Clock()
    shown, conformance = trail.model, None
    content: Screen = {}
    try:
        conformance = trail.conformance
    except (ProcessError, LimitError) as error:  # the model is still worth seeing
        content["problem"] = str(error)
    if conformance:
        content["fit"] = panels.fit(conformance, clock, study.activities if study else [])

    def draw() -> Scene:
        if view == "petri":
            return net_scene(shown.net, conformance)
        return bpmn_scene(shown.bpmn, conformance)

    detail = None
    if choice and choices.kind_of(choice) in ("activity", "deviation"):
        listed = panels.on_model(choice, shown, conformance, clock)
        detail = None if listed is None else {"title": _title(choice), "deviations": listed}
    scene = study.remember(view, (shown, conformance), draw) if study else draw()
    return Drawn(content, detail, scene, conformance.summary(top=SENTENCES) if conformance else [])


def listing(trail: Trail, view: str, page: int, event_page: int, choice: Choice | None) -> Drawn:
    study, choice = trail.study, choice or {}
    # Those of the whole log, so that a filter changes no colour.
    colours = lists.colours_of(trail.studies[0].activities)
    if view == "dots":
        return Drawn(study.remember(view, None, lambda: lists.dotted_chart(study, colours)))
    if view == "variants":
        variant = panels.variant_number(study, choice["variant"]) if "variant" in choice else None
        detail = None if variant is None else {"title": f"Variant {variant + 1:,}"}
        return Drawn(lists.variants(study, page, colours, variant), detail)
    drawn = Drawn(lists.cases(study, page, colours))
    if "case" in choice and (case := panels.case_number(study, choice["case"])) is not None:
        timeline = lists.timeline(study, case, event_page, colours)
        drawn.detail = {"title": f"Case {choice['case']}", "timeline": timeline}
    return drawn
