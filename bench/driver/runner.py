"""Builds the implementations, runs them interleaved, and prints their medians and evco's ratios."""

import argparse
import json
import os
import resource
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .cases import GROUPS
from .context import Context
from .measure import get_required_programs, measure
from .model import BenchError, BenchmarkCase, Implementation
from .programs import Bazel, resolve_programs
from .report import format_markdown_table, make_json_result

DEFAULT_GROUPS = ("runtime", "network")
FULL_REPEATS = 5

Plan = dict[str, dict[BenchmarkCase, list[Implementation]]]  # By group.


def _make_plan(names: Sequence[str], implementation_names: Sequence[str]) -> Plan:
    benchmarks = [
        (group, benchmark)
        for group, group_benchmarks in GROUPS.items()
        for benchmark in group_benchmarks
    ]
    _require_known(
        "case or group", names, {"all", *GROUPS, *(benchmark.name for _, benchmark in benchmarks)}
    )
    known = {
        name
        for _, benchmark in benchmarks
        for candidate in benchmark.implementations
        for name in candidate.selectors
    }
    _require_known("implementation", implementation_names, known)

    requested = set(implementation_names or known)
    plan: Plan = {}
    for group, benchmark in benchmarks:
        implementations = [
            candidate for candidate in benchmark.implementations if requested & candidate.selectors
        ]
        if implementations and {"all", group, benchmark.name}.intersection(names):
            plan.setdefault(group, {})[benchmark] = implementations
    if not plan:
        raise BenchError("no selected case has a selected implementation")
    return plan


def _require_known(kind: str, names: Sequence[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            raise BenchError(f"{kind} ({name}) must be one of: {', '.join(sorted(known))}")


def _get_plan_programs(plan: Plan) -> set[str]:
    entries = (entry for benchmarks in plan.values() for entry in benchmarks.items())
    return {
        program
        for benchmark, implementations in entries
        for program in get_required_programs(benchmark, implementations)
    }


def _raise_descriptor_limit() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def run_benchmarks(arguments: argparse.Namespace) -> None:
    implementations = arguments.implementations.split(",") if arguments.implementations else []
    plan = _make_plan(arguments.names or DEFAULT_GROUPS, implementations)
    compiler = [f"--repo_env=CC={arguments.compiler}"] if arguments.compiler else []
    bazel = Bazel(arguments.output_base, [*compiler, *arguments.bazel_flag])
    _raise_descriptor_limit()
    with tempfile.TemporaryDirectory(prefix="evco-bench-") as name:
        directory = Path(name)
        context = Context(
            resolve_programs(_get_plan_programs(plan), bazel, directory),
            directory,
            arguments.seconds,
        )
        benchmarks = _measure_and_print(context, plan, arguments.repeats)
    if arguments.json:
        document = {
            "command": sys.argv[1:],
            "kernel": os.uname().release,
            "cpus": len(os.sched_getaffinity(0)),
            "repeats": arguments.repeats,
            "seconds": arguments.seconds,
            "rows": benchmarks,
        }
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")


def _measure_and_print(context: Context, plan: Plan, repeats: int) -> list[dict[str, object]]:
    """Prints each group's table as soon as it is complete, and returns the JSON results."""
    caveat = "" if repeats >= FULL_REPEATS else f" Fewer than {FULL_REPEATS} are too few to quote."
    print(f"Medians of {repeats}. A ratio above 1 means that evco is ahead.{caveat}", flush=True)
    json_results = []
    for group, benchmarks in plan.items():
        results = []
        for benchmark, implementations in benchmarks.items():
            print(f"measuring {benchmark.name}", file=sys.stderr)
            results.append(measure(context, benchmark, implementations, repeats))
        print(f"\n## {group}\n\n{format_markdown_table(results)}", flush=True)
        json_results += [make_json_result(group, result) for result in results]
    return json_results
