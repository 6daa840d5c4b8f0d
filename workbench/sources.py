"""Sources for `Stream.attach`, which also takes iterators and paths as they are."""

from workbench.engine.streams.sources.attachments import running
from workbench.engine.streams.sources.choosing import follow, kafka, replay

__all__ = ["follow", "kafka", "replay", "running"]
