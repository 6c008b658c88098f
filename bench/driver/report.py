"""Renders results as Markdown and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from .model import Metric, MetricValues, Result
from .scoring import GoalResult, Score, compute_scores

OUTCOMES = {True: " met", False: " **missed**", None: ""}


def format_markdown_table(results: Sequence[Result]) -> str:
    scored = [(result.benchmark, compute_scores(result)) for result in results]
    measured = {metric for _, scores in scored for score in scores for metric in score.medians}
    metrics = [metric for metric in Metric if metric in measured]
    values = [metric.value for metric in metrics]
    lines = [
        ["Workload", "Implementation", *values, "evco's ratio", "Required", "Target"],
        ["---", "---", *["--:"] * (len(metrics) + 1), "---", "---"],
    ]
    for benchmark, case_scores in scored:
        for index, score in enumerate(case_scores):
            lines.append([benchmark.title if index == 0 else "", *_format_cells(score, metrics)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _format_cells(score: Score, metrics: Sequence[Metric]) -> list[str]:
    return [
        score.implementation.name,
        *(_format_number(score.medians.get(metric)) for metric in metrics),
        "" if score.ratio is None else f"{_format_number(score.ratio)} x",
        _format_goal_result(score.required),
        _format_goal_result(score.target),
    ]


def _format_number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _format_goal_result(goal_result: GoalResult | None) -> str:
    if goal_result is None:
        return ""
    goal = f"≤ {goal_result.goal:,g}" if goal_result.is_upper_bound else f"{goal_result.goal:g} x"
    return goal + OUTCOMES[goal_result.met]


def make_json_result(group: str, result: Result) -> dict[str, object]:
    return {
        "group": group,
        "name": result.benchmark.name,
        "title": result.benchmark.title,
        "metric": result.benchmark.metric.name.lower(),
        "implementations": {
            score.implementation.name: _make_json_score(score) for score in compute_scores(result)
        },
    }


def _make_json_score(score: Score) -> dict[str, object]:
    return {
        "medians": _make_json_values(score.medians),
        "ratio": score.ratio,
        "required": asdict(score.required) if score.required else None,
        "target": asdict(score.target) if score.target else None,
        "tls": score.samples[0].tls or None,
        "samples": [_make_json_values(sample.values) for sample in score.samples],
    }


def _make_json_values(values: MetricValues) -> dict[str, float]:
    return {metric.name.lower(): value for metric, value in values.items()}
