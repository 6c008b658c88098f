"""The data model of the benchmark driver."""

from dataclasses import dataclass
from enum import Enum


class BenchError(Exception):
    """A failure that is reported to the user as a message, without a traceback."""


class Metric(Enum):
    """A measured quantity. The value is its column heading."""

    WALL_NS = "ns per op"
    CPU_NS = "CPU ns per op"
    SERVER_CPU_US = "Server CPU µs per message"
    MESSAGES_PER_SECOND = "Messages/s"
    P50_US = "p50 µs"
    P99_US = "p99 µs"
    RESIDENT_BYTES = "Resident bytes each"


MetricValues = dict[Metric, float]


@dataclass(frozen=True)
class Sample:
    """One run of one implementation."""

    values: MetricValues
    tls: str = ""  # What the TLS sessions negotiated.


@dataclass(frozen=True)
class Implementation:
    """A program in a benchmark, and what evco must achieve against it.

    On a peer, `required` and `target` are lower bounds for evco's speedup over the peer.
    On evco they are upper bounds for its own value.
    """

    name: str  # FAMILY or FAMILY-VARIANT
    program: str  # A Bazel label, or the name of an installed program.
    flags: str = ""
    required: float | None = None
    target: float | None = None

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]

    @property
    def selectors(self) -> set[str]:
        """The names that select it on the command line."""
        return {self.name, self.family}


@dataclass(frozen=True)
class Microbenchmark:
    """The Google Benchmark that has the case's name."""


@dataclass(frozen=True)
class Feature:
    """A case of `feature_bench` at one size. An implementation's `flags` replace `name`."""

    name: str
    size: int
    holds_memory: bool  # Whether memory use is proportional to `size`.


@dataclass(frozen=True)
class Load:
    """The load generator against a server."""

    flags: str
    tls: bool = False
    warm_up_seconds: float = 0.2
    upstream: Implementation | None = None  # The server behind a proxy.


@dataclass(frozen=True)
class RedisBenchmark:
    """redis-benchmark against a server."""

    tests: tuple[str, ...]
    pipeline: int


Workload = Microbenchmark | Feature | Load | RedisBenchmark


@dataclass(frozen=True)
class BenchmarkCase:
    name: str
    title: str
    workload: Workload
    metric: Metric  # The metric that the goals apply to.
    evco: Implementation
    peers: tuple[Implementation, ...]
    pinned: bool = True  # False where an implementation runs two threads.

    @property
    def implementations(self) -> tuple[Implementation, ...]:
        return (self.evco, *self.peers)


@dataclass(frozen=True)
class Result:
    benchmark: BenchmarkCase
    samples: dict[Implementation, list[Sample]]  # Only the implementations that ran.
