"""The options of `classify`. Only the standard library is imported here, so that `--help` stays quick."""

from dataclasses import dataclass
from enum import StrEnum

from tightframe_cli.options import Options

MOST_SUGGESTIONS = 1000


class Estimator(StrEnum):
    AUTO = "auto"
    HAAR = "haar"


@dataclass(frozen=True)
class ClassifyOptions(Options):
    method: Estimator = Estimator.AUTO
    min_confidence: float | None = None
    suggest: int | None = None
    standardize: bool | None = None

    def __post_init__(self) -> None:
        self._require("min_confidence", least=0, most=1)
        self._require("suggest", least=1, most=MOST_SUGGESTIONS)
