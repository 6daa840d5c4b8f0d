"""Pictures of logs and models. One SVG serves the widget, the saved notebook and the export."""

from typing import TYPE_CHECKING

from workbench.engine.process.drawing.models import bpmn_scene, net_scene
from workbench.engine.process.drawing.svg import to_svg

if TYPE_CHECKING:
    from workbench.engine.process.models.model import ProcessModel


def model_svg(model: ProcessModel) -> str:
    """The model's Petri net, as the text of a stand-alone file."""
    return to_svg(net_scene(model.net))


__all__ = ["bpmn_scene", "model_svg", "net_scene", "to_svg"]
