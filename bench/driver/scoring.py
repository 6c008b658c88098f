"""Computes medians, ratios and goal results from samples."""

import math
from dataclasses import dataclass
from statistics import median

from .model import Implementation, Metric, MetricValues, Result, Sample


@dataclass(frozen=True)
class GoalResult:
    goal: float
    is_upper_bound: bool  # A bound on evco's own value; otherwise a lower bound on the ratio.
    met: bool | None  # None if evco did not run.


@dataclass(frozen=True)
class Score:
    implementation: Implementation
    samples: list[Sample]
    medians: MetricValues
    ratio: float | None  # evco's speedup over this peer.
    required: GoalResult | None
    target: GoalResult | None


def compute_scores(result: Result) -> list[Score]:
    return [_compute_score(result, implementation) for implementation in result.samples]


def _compute_medians(samples: list[Sample]) -> MetricValues:
    return {key: median(sample.values[key] for sample in samples) for key in samples[0].values}


def _compute_speedup(metric: Metric, evco: float, peer: float) -> float:
    numerator, denominator = (evco, peer) if metric is Metric.MESSAGES_PER_SECOND else (peer, evco)
    return numerator / denominator if denominator else math.inf


def _compute_score(result: Result, implementation: Implementation) -> Score:
    benchmark, samples = result.benchmark, result.samples[implementation]
    medians = _compute_medians(samples)
    is_evco = implementation == benchmark.evco
    ratio = None
    if not is_evco and benchmark.evco in result.samples:
        # Within a round the samples are seconds apart, so the machine's drift cancels out.
        ratio = median(
            _compute_speedup(
                benchmark.metric,
                evco_sample.values[benchmark.metric],
                peer_sample.values[benchmark.metric],
            )
            for evco_sample, peer_sample in zip(
                result.samples[benchmark.evco], samples, strict=True
            )
        )

    def evaluate_goal(goal: float | None) -> GoalResult | None:
        if goal is None:
            return None
        if is_evco:
            return GoalResult(goal, is_upper_bound=True, met=medians[benchmark.metric] <= goal)
        return GoalResult(goal, is_upper_bound=False, met=None if ratio is None else ratio >= goal)

    required, target = evaluate_goal(implementation.required), evaluate_goal(implementation.target)
    return Score(implementation, samples, medians, ratio, required, target)
