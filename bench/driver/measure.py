"""Takes the samples of a benchmark."""

import csv
import json
from collections.abc import Sequence
from contextlib import ExitStack
from statistics import fmean

from .context import Context, CpuAssignment
from .model import (
    BenchError,
    BenchmarkCase,
    Feature,
    Implementation,
    Load,
    Metric,
    RedisBenchmark,
    Result,
    Sample,
)
from .processes import ChildProcess, Usage, read_usage
from .servers import HOST, Server, start_server

LOAD_GENERATOR = "//bench/load:load"

# The fraction of --seconds passed to Google Benchmark, which takes about as long to calibrate.
MICROBENCHMARK_TIME_FRACTION = 0.2
# redis-benchmark runs for a count, not a time: this many requests per test and second of window.
REDIS_REQUESTS_PER_SECOND = 500_000
REDIS_WARM_UP_REQUESTS = 50_000


def get_required_programs(
    benchmark: BenchmarkCase, implementations: Sequence[Implementation]
) -> set[str]:
    programs = {implementation.program for implementation in implementations}
    match benchmark.workload:
        case RedisBenchmark():
            programs.add("redis-benchmark")
        case Load(tls=tls, upstream=upstream):
            programs.add(LOAD_GENERATOR)
            if tls:
                programs.add("openssl")
            if upstream:
                programs.add(upstream.program)
    return programs


def measure(
    context: Context,
    benchmark: BenchmarkCase,
    implementations: Sequence[Implementation],
    repeats: int,
) -> Result:
    """Runs each repeat in fresh processes, rotating the order of the implementations."""
    samples: dict[Implementation, list[Sample]] = {
        implementation: [] for implementation in implementations
    }
    for repeat in range(repeats):
        first = repeat % len(implementations)
        for implementation in [*implementations[first:], *implementations[:first]]:
            try:
                samples[implementation].append(
                    _take_sample(context, benchmark, implementation, seed=repeat)
                )
            except BenchError as error:
                raise BenchError(f"{benchmark.name}, {implementation.name}: {error}") from error
    tls = {
        (candidate.name, sample.tls)
        for candidate in implementations
        for sample in samples[candidate]
    }
    if len({negotiated for _, negotiated in tls}) > 1:
        raise BenchError(f"{benchmark.name}: the TLS parameters differ: {sorted(tls)}")
    return Result(benchmark, samples)


def _take_sample(
    context: Context, benchmark: BenchmarkCase, implementation: Implementation, seed: int
) -> Sample:
    cpus = CpuAssignment.assign_separate_cpus() if benchmark.pinned else CpuAssignment()
    match benchmark.workload:
        case Load() as load:
            return _run_load(context, benchmark.metric, load, implementation, cpus, seed)
        case RedisBenchmark() as workload:
            return _run_redis_benchmark(context, workload, implementation, cpus)
        case Feature() as feature:
            return _run_feature_case(context, feature, implementation, cpus)
        case _:
            return _run_microbenchmark(context, benchmark, implementation, cpus)


def _run_feature_case(
    context: Context, feature: Feature, implementation: Implementation, cpus: CpuAssignment
) -> Sample:
    arguments = [
        implementation.flags or feature.name,
        str(feature.size),
        str(context.seconds * MICROBENCHMARK_TIME_FRACTION),
    ]
    with context.start(implementation.program, arguments, cpus.server) as process:
        report = json.loads(process.finish())
    memory = {Metric.RESIDENT_BYTES: report["bytes"]} if feature.holds_memory else {}
    return Sample({Metric.WALL_NS: report["wall_ns"], Metric.CPU_NS: report["cpu_ns"], **memory})


def _run_microbenchmark(
    context: Context, benchmark: BenchmarkCase, implementation: Implementation, cpus: CpuAssignment
) -> Sample:
    flags = [
        f"--benchmark_filter=^{benchmark.name}/",
        f"--benchmark_min_time={context.seconds * MICROBENCHMARK_TIME_FRACTION}",
        "--benchmark_format=json",
    ]
    with context.start(implementation.program, flags, cpus.server) as process:
        output = process.finish()
    if not output:
        raise BenchError(f"{implementation.program} does not implement this case")
    (run,) = json.loads(output)["benchmarks"]
    if run.get("error_occurred"):
        raise BenchError(run["error_message"])
    if benchmark.metric is Metric.RESIDENT_BYTES:
        return Sample({Metric.RESIDENT_BYTES: run["bytes_per_task"]})
    return Sample({Metric.WALL_NS: run["real_time"], Metric.CPU_NS: run["cpu_time"]})


def _run_load(
    context: Context,
    metric: Metric,
    load: Load,
    implementation: Implementation,
    cpus: CpuAssignment,
    seed: int,
) -> Sample:
    with ExitStack() as stack:
        upstream = None
        if load.upstream:
            upstream = stack.enter_context(start_server(context, load.upstream, cpus.client))
        server = stack.enter_context(
            start_server(context, implementation, cpus.server, load.tls, upstream)
        )
        flags = (
            f"{load.flags} --port {server.port} --seconds {context.seconds} --seed {seed} "
            f"--warm-up {load.warm_up_seconds} --sync {'--tls' if load.tls else ''}"
        )
        client = stack.enter_context(context.start(LOAD_GENERATOR, flags.split(), cpus.client))
        before = _read_usage_at_sync(client, server)
        used = _read_usage_at_sync(client, server) - before
        report = json.loads(client.finish())
    if metric is Metric.RESIDENT_BYTES:
        return Sample({metric: used.resident_bytes / report["messages"]})
    values = {
        Metric.SERVER_CPU_US: used.cpu_ns / 1000 / report["messages"],
        Metric.MESSAGES_PER_SECOND: report["messages_per_second"],
        Metric.P50_US: report["p50_us"],
        Metric.P99_US: report["p99_us"],
    }
    return Sample(values, report["tls"])


def _read_usage_at_sync(client: ChildProcess, server: Server) -> Usage:
    client.wait_for_line("sync")
    usage = read_usage(server.process)
    client.send_newline()
    return usage


def _run_redis_benchmark(
    context: Context, workload: RedisBenchmark, implementation: Implementation, cpus: CpuAssignment
) -> Sample:
    def run(server: Server, requests: int) -> list[dict[str, str]]:
        tests = ",".join(workload.tests)
        flags = f"-h {HOST} -p {server.port} -t {tests} -P {workload.pipeline} -n {requests} --csv"
        with context.start("redis-benchmark", flags.split(), cpus.client) as client:
            return list(csv.DictReader(client.finish().splitlines()))

    requests = round(context.seconds * REDIS_REQUESTS_PER_SECOND)
    with start_server(context, implementation, cpus.server) as server:
        run(server, REDIS_WARM_UP_REQUESTS)
        before = read_usage(server.process)
        tests = run(server, requests)
        used = read_usage(server.process) - before

    def mean(column: str) -> float:
        return fmean(float(test[column]) for test in tests)

    return Sample(
        {
            Metric.SERVER_CPU_US: used.cpu_ns / 1000 / (requests * len(workload.tests)),
            Metric.MESSAGES_PER_SECOND: mean("rps"),
            Metric.P50_US: mean("p50_latency_ms") * 1000,
            Metric.P99_US: mean("p99_latency_ms") * 1000,
        }
    )
