"""The chance that a vertex's class is right, and the labels that the others contradict.

The scores become probabilities by a softmax (temperature scaling, Guo et al. 2017). A few dozen labels are too few to
set the temperature alone, and the leave-one-out scores do not see the later steps of the estimator. So what the labels
say enters a small logistic model, as in Platt scaling. Its coefficients were fitted by likelihood on 28 data sets with
10 to 1,300 labels: images, tables of features, cells, tissue, and made-up maps, clusters and networks.

That model takes for granted that the geometry says something of the classes. Where the held-out labels are better
predicted by the classes' shares alone, the confidence falls back on those shares.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.classification.default import PRIOR_LABELS, STEPS, Estimate, propagation_steps
from tightframe_cli.classification.novelty import isolation, remoteness
from tightframe_cli.execution.parallel import slices
from tightframe_cli.graphs.graph import Graph

SHARPNESS, SHARPNESS_DOUBT = 6.0, 0.5  # the inverse temperature's log-normal prior: its median and deviation
SHARPNESSES = np.geomspace(0.5, 40, 30)
STRAY_LABELS = 0.02  # the share of labels that the likelihood allows to be arbitrary
MOST_SCORES = 2**15  # of held-out labels, in that likelihood

# Coefficients on the terms that `confidence` lists.
LOG_SLOPE = -0.81, -0.15, 0.66, 0.23, 0.31
OFFSET = -0.13, 0.2
KNOWN_CLASS = -1.33, -0.74, -1.85, -2.96
ISOLATED, ISOLATION_POWER = 2.25, 6  # confidence halves at this isolation, which under 1% of points reach by chance
CONTRADICTED = 0.7  # a label is suspect if the others give another class this probability


@dataclass(frozen=True)
class Calibration:
    """What the held-out labels say. Those that are alone in their class cannot be predicted, and are left out."""

    sharpness: float  # the posterior mean of the inverse temperature, on a log scale
    log_odds: float  # of a right class, shrunk towards 0
    unseen: float  # the share of the vertices whose class has no label, by Good and Turing
    informative: float  # the Bayes factor of the scores against the classes' shares alone, but at most 1

    @classmethod
    def of(cls, estimate: Estimate) -> "Calibration":
        counts = np.bincount(estimate.classes)
        judged = np.flatnonzero(counts[estimate.classes] > 1)
        judged = judged[:: 1 + len(judged) // max(MOST_SCORES // len(counts), 200)]
        scores, given = estimate.held_out[judged], estimate.classes[judged]
        right = np.array([_logistic(log_odds(scores, given, sharpness)) for sharpness in SHARPNESSES.tolist()])
        prior = -((np.log(SHARPNESSES / SHARPNESS) / SHARPNESS_DOUBT) ** 2) / 2
        posterior = prior + np.log((1 - STRAY_LABELS) * right + STRAY_LABELS / len(counts)).sum(axis=1)
        by_scores = np.logaddexp.reduce(posterior) - np.logaddexp.reduce(prior)
        by_shares = np.log((counts[given] + PRIOR_LABELS - 1) / (np.sum(counts + PRIOR_LABELS) - 1)).sum()
        sharpness = np.exp(np.average(np.log(SHARPNESSES), weights=np.exp(posterior - posterior.max())))
        accuracy = (np.sum(scores.argmax(axis=1) == given) + 2.1) / (len(given) + 3)  # a prior of three labels at 70%
        # Equal counts show that the labels were chosen class by class, and so that no class was missed.
        unseen = (np.sum(counts == 1) + 0.5) / counts.sum() if np.ptp(counts) else 0.0
        odds = np.log(accuracy / (1 - accuracy)) * len(given) / (len(given) + 100)
        return cls(float(sharpness), float(odds), float(unseen), float(np.exp(min(by_scores - by_shares, 0))))


def confidence(graph: Graph, estimate: Estimate, calibration: Calibration, chosen: Indices) -> Floats:
    """For each vertex, the chance that the `chosen` class is its own.

    It is the chance that the vertex belongs to a class with labels at all, times that of the chosen one among those.
    """
    classes, isolated = estimate.scores.shape[1], isolation(estimate, chosen)
    base = 1, propagation_steps(graph) > STEPS  # long propagation overstates the scores
    evidence = np.log(calibration.sharpness / SHARPNESS), calibration.log_odds, np.log(classes)
    slope, chance = np.exp(np.dot(LOG_SLOPE, (*base, *evidence))), -np.log(classes - 1)
    above_chance = log_odds(estimate.scores, chosen, SHARPNESS) - chance
    among_known = _logistic(chance + slope * above_chance + np.dot(OFFSET, base))
    counts = np.bincount(estimate.classes) + PRIOR_LABELS
    among_known += (1 - calibration.informative) * (counts[chosen] / counts.sum() - among_known)
    terms = *base, np.log(calibration.unseen + 0.01), np.log(isolated + 0.2)
    known = _logistic(np.column_stack(np.broadcast_arrays(*terms)) @ KNOWN_CLASS)
    known /= 1 + (isolated / ISOLATED) ** ISOLATION_POWER
    if graph.coordinates is not None:
        known *= np.exp(-remoteness(graph.coordinates, estimate, chosen))
    return np.asarray(among_known * known)


def contradicted(estimate: Estimate, calibration: Calibration) -> Mask:
    """For each of the estimate's labels, whether the others clearly give it another class."""
    predicted = estimate.held_out.argmax(axis=1)
    is_clear = _logistic(log_odds(estimate.held_out, predicted, calibration.sharpness)) > CONTRADICTED
    return np.asarray(
        is_clear & (predicted != estimate.classes) & (np.bincount(estimate.classes)[estimate.classes] > 1)
    )


def log_odds(scores: Floats, chosen: Indices, sharpness: float) -> Floats:
    """The log odds of each row's `chosen` class under softmax(sharpness·scores)."""
    odds = np.empty(len(scores))
    for part in slices(len(scores), 2**16 // scores.shape[1]):
        own = np.arange(part.stop - part.start), chosen[part]
        others = np.exp(np.clip(sharpness * (scores[part] - scores[part][own][:, None]), -60, 60))
        others[own] = 0
        odds[part] = -np.log(others @ np.ones(scores.shape[1], others.dtype))
    return odds


def _logistic(odds: Floats) -> Floats:
    """scipy.special has this too, but takes a fifth of a typical run to import."""
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))
