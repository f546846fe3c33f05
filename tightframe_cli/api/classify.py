"""`classify`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.api.arguments import Joined, builder_of, is_pandas, take_options
from tightframe_cli.api.calls import library_call
from tightframe_cli.api.classifier import Classifier, require_two_classes
from tightframe_cli.arrays import Indices
from tightframe_cli.classification.options import ClassifyOptions
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows


@dataclass(frozen=True)
class ClassifyResult:
    """The datasets of a result file. All but `classes` and `scores` have the shape and the type of the labels."""

    estimate: Any  # NaN or None where a point has no class
    classes: Any  # sorted
    scores: Any  # an array with a last axis over the classes
    labelled: Any
    confidence: Any  # the chance that the class is right
    suspect: Any  # given labels that the others contradict
    suggested: Any  # None without `suggest`
    options: dict[str, Any]  # with the defaults filled in


@library_call
def classify(geometry: Any, labels: Any = None, **options: Any) -> ClassifyResult:
    """Give every point a class, from `labels`, (n,) or (n, columns), in which None, NaN and "" mean no label.

    The geometry is as for `denoise`. The options are `method`, `min_confidence`, `suggest`, `standardize`, and those
    of a Haar `build_frame`. With `suggest` there need be no labels yet.

    >>> classify([0.0, 0.1, 0.2, 5.0, 5.1, 5.2], ["a", None, None, None, None, "b"], k=2).estimate
    array(['a', 'a', 'a', 'b', 'b', 'b'], dtype=object)
    """
    asked = take_options(ClassifyOptions, options)
    builder = builder_of(geometry, options)
    joined = Joined.of(_no_labels(builder.rows) if labels is None else labels, builder.rows, "labels")
    classes, codes = _encode(joined.table)
    if not asked.suggest:
        require_two_classes(codes, 0, codes.shape[1], getattr(joined.table, "columns", None), "labels")
    classifier = Classifier.on(builder, joined.positions, len(codes), len(classes), asked)
    found = classifier(codes)
    numeric = classes.dtype.kind in "fiu"
    names = np.append(classes.astype(float), np.nan) if numeric else np.array([*classes.tolist(), None], object)
    return ClassifyResult(
        joined.restored(names[found.estimate]),
        classes,
        found.scores[:, 0] if np.ndim(joined.table) == 1 else found.scores,
        joined.restored(found.labelled),
        joined.restored(found.confidence),
        joined.restored(found.suspect),
        None if found.suggested is None else joined.restored(found.suggested),
        classifier.options,
    )


def _no_labels(rows: Rows) -> Any:
    if rows.ids is None:
        return np.full(rows.count, np.nan)
    import pandas

    return pandas.Series(np.nan, rows.ids.tolist())


def _encode(table: Any) -> tuple[NDArray[Any], Indices]:
    """The classes, and each label's position among them, or -1: (rows, columns)."""
    if np.ma.isMA(table):
        table = np.where(table.mask, np.array(None), table.data)
    if np.ndim(table) > 2:
        raise InputError(f"labels must have the shape (rows,) or (rows, columns), not {np.shape(table)}")
    if isinstance(table, np.ndarray) and table.dtype.kind in "fiub":
        labelled = ~np.isnan(table)
        given = table[labelled]
    else:
        table = table.to_numpy(object, na_value=None) if is_pandas(table) else np.array(table, object)
        labelled = ~np.array([each is None or each != each or each == "" for each in table.flat]).reshape(table.shape)
        given = np.array(table[labelled].tolist())
    classes, numbers = np.unique(given, return_inverse=True)
    codes = np.full(labelled.shape, -1)
    codes[labelled] = numbers
    return classes, codes.reshape(len(codes), -1)
