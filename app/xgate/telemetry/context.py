"""What nearly every part is handed when it is built."""

from dataclasses import dataclass

from xgate.config.settings import Settings
from xgate.model.clock import Clock
from xgate.telemetry.background import Background
from xgate.telemetry.logs import Log
from xgate.telemetry.metrics import Metrics


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    now: Clock
    log: Log
    metrics: Metrics
    background: Background
