"""Every benchmark case, with its implementations and goals."""

from dataclasses import replace

from .model import (
    BenchmarkCase,
    Feature,
    Implementation,
    Load,
    Metric,
    Microbenchmark,
    RedisBenchmark,
)

EVCO_RUNTIME = Implementation("evco", "//bench/evco:runtime_bench")
EVCO_FEATURES = Implementation("evco", "//bench/evco:feature_bench")
ASIO_FEATURES = Implementation("asio", "//bench/asio:feature_bench")


def make_runtime_case(
    name: str,
    title: str,
    required: float,
    target: float,
    *,
    pinned: bool = True,
    metric: Metric = Metric.WALL_NS,
) -> BenchmarkCase:
    peer = Implementation("asio", "//bench/asio:runtime_bench", required=required, target=target)
    return BenchmarkCase(name, title, Microbenchmark(), metric, EVCO_RUNTIME, (peer,), pinned)


def make_compute_case(name: str, title: str) -> BenchmarkCase:
    evco = Implementation("evco", "//bench/evco:compute_bench")
    peers = (
        Implementation("tbb", "//bench/tbb:compute_bench", required=1, target=1.2),
        Implementation("floor-serial", "//bench/floor:compute_bench"),
    )
    return BenchmarkCase(name, title, Microbenchmark(), Metric.WALL_NS, evco, peers, pinned=False)


def make_feature_cases(
    name: str,
    title: str,
    *sizes: int,
    pinned: bool = True,
    holds_memory: bool = True,
    peers: tuple[Implementation, ...] = (ASIO_FEATURES,),
) -> list[BenchmarkCase]:
    return [
        BenchmarkCase(
            f"{name}_{size}",
            title.format(f"{size:,}"),
            Feature(name, size, holds_memory),
            Metric.WALL_NS,
            EVCO_FEATURES,
            peers,
            pinned,
        )
        for size in sizes
    ]


def make_server(
    name: str, mode: str, required: float | None = None, target: float | None = None
) -> Implementation:
    """The `server` of the directory that `name` starts with. `mode` may be followed by flags."""
    implementation = Implementation(name, "", f"--mode {mode}", required, target)
    return replace(implementation, program=f"//bench/{implementation.family}:server")


def make_example(name: str) -> Implementation:
    return Implementation("evco", f"//examples:{name}", "--threads 1")


def make_cpu_case(
    name: str, title: str, workload: Load | RedisBenchmark, *implementations: Implementation
) -> BenchmarkCase:
    return BenchmarkCase(
        name, title, workload, Metric.SERVER_CPU_US, implementations[0], implementations[1:]
    )


def make_echo_case(
    name: str, title: str, flags: str, asio_required: float | None = None
) -> BenchmarkCase:
    return make_cpu_case(
        name,
        title,
        Load(f"echo {flags}"),
        make_server("evco", "echo"),
        make_server("floor", "echo", required=0.96, target=1),
        make_server("asio", "echo", required=asio_required),
    )


def make_asio_parity_case(name: str, title: str, load: Load, mode: str) -> BenchmarkCase:
    return make_cpu_case(
        name, title, load, make_server("evco", mode), make_server("asio", mode, required=1)
    )


def make_proxy_case(name: str, title: str, size: int) -> BenchmarkCase:
    load = Load(f"echo --size {size}", upstream=make_server("floor", "echo"))
    return make_cpu_case(
        name, title, load, make_example("proxy"), Implementation("haproxy", "haproxy", required=1)
    )


def make_balance_case(
    spread: str, title: str, over_static: float | None = None, over_asio: float | None = None
) -> BenchmarkCase:
    flags = f"work --connections 200 --busy 8 --microseconds 500 --spread {spread}"
    return BenchmarkCase(
        f"balance_{spread}",
        title,
        Load(flags, warm_up_seconds=1),
        Metric.MESSAGES_PER_SECOND,
        make_server("evco-rebalance", "work --threads 2 --rebalance"),
        (
            make_server("evco-static", "work --threads 2", required=over_static),
            make_server("asio-shared", "work --threads 2", required=over_asio),
        ),
        pinned=False,
    )


RUNTIME = (
    make_runtime_case("await", "Await a child task that is not inlined", 1.5, 2.8),
    make_runtime_case("yield", "Yield", 6, 9),
    make_runtime_case("spawn", "Spawn and finish, 1,000 at a time", 7, 12),
    make_runtime_case("when_all", "`when_all` of two ready tasks", 15, 45),
    make_runtime_case("timeout", "A timeout that does not fire, around a yield", 30, 50),
    make_runtime_case("channel_one_loop", "Channel, one loop, capacity 128", 1.5, 2),
    make_runtime_case(
        "channel_two_loops", "Channel, two loops, capacity 1,024", 5, 9, pinned=False
    ),
    make_runtime_case("hop_one_task", "Hop between two loops, one task", 20, 100, pinned=False),
    make_runtime_case("hop_many_tasks", "Hop between two loops, 1,000 tasks", 6, 12, pinned=False),
    make_runtime_case("post", "`post` from a plain thread", 2.5, 5, pinned=False),
    BenchmarkCase(
        "submit",
        "`submit` from a plain thread, 1,000 at a time",
        Microbenchmark(),
        Metric.WALL_NS,
        EVCO_RUNTIME,
        (Implementation("floor", "//bench/floor:runtime_bench", required=1),),
        pinned=False,
    ),
    make_runtime_case(
        "sleeping_task", "Bytes per sleeping task", 2, 3, metric=Metric.RESIDENT_BYTES
    ),
)

COMPUTE = (
    make_compute_case("fib", "fib(30), per call"),
    make_compute_case("skynet", "skynet(1,000,000), per node"),
    make_compute_case("queens", "11 queens"),
    make_compute_case("uneven_loop", "An uneven loop of 100,000, per iteration"),
)

FEATURES = (
    *make_feature_cases("timers_cancelled", "{} timers set and cancelled", 100_000, 1_000_000),
    *make_feature_cases("timers_fired", "{} timers set and fired", 100_000, 1_000_000),
    *make_feature_cases("timeouts_fired", "{} timeouts that throw", 10_000, 100_000),
    *make_feature_cases("cancel_tasks", "{} tasks started and cancelled", 10_000, 100_000),
    *make_feature_cases("join_many", "`when_all` of {} tasks", 10_000, 100_000),
    *make_feature_cases(
        "contended_lock", "One lock, {} tasks, two loops", 1_000, 10_000, pinned=False
    ),
    *make_feature_cases("broadcast", "Broadcast to {} receivers", 1_000, 10_000, peers=()),
    *make_feature_cases(
        "blocking_calls", "`run_blocking`, {} at once", 1, 1_000, pinned=False, holds_memory=False
    ),
    *make_feature_cases(
        "generator", "A generator of {} values", 100_000, 1_000_000, holds_memory=False
    ),
    *make_feature_cases(
        "remote_spawn", "{} spawns on another loop", 100_000, 1_000_000, pinned=False
    ),
    *make_feature_cases(
        "many_loops", "Hops among {} loops", 4, 40, pinned=False, holds_memory=False
    ),
    *make_feature_cases("connections", "{} connections in turn", 1_000, 10_000, holds_memory=False),
    *make_feature_cases(
        "writes", "Writes of {} B", 1, 1_000, 100_000, 64 << 20, holds_memory=False
    ),
    *make_feature_cases(
        "file_reads",
        "{} cached file reads of 4 KiB",
        1_000,
        10_000,
        pinned=False,
        holds_memory=False,
        peers=(replace(ASIO_FEATURES, required=2, target=5),),
    ),
    *make_feature_cases(
        "processes",
        "`run_process`, {} in turn",
        50,
        500,
        pinned=False,
        holds_memory=False,
        peers=(Implementation("floor", "//bench/floor:feature_bench", required=0.91, target=1),),
    ),
    *make_feature_cases(
        "select_ready",
        "{} sends, each with a `select` of two ready channels",
        100_000,
        1_000_000,
        holds_memory=False,
        peers=(replace(EVCO_FEATURES, name="evco-receive", flags="receive_ready"),),
    ),
)

# The load generator's defaults are 100 connections and messages of 64 bytes.
NETWORK = (
    make_echo_case("echo_1", "Echo, 64 B, 1 connection", "--connections 1"),
    make_echo_case("echo_100", "Echo, 64 B, 100 connections", "--connections 100", asio_required=1),
    make_echo_case("echo_1000", "Echo, 64 B, 1,000 connections", "--connections 1000"),
    make_echo_case("echo_16k", "Echo, 16 KiB, 100 connections", "--size 16384"),
    make_cpu_case(
        "echo_deadline",
        "Echo, 64 B, 100 connections, a 30 s deadline on each call",
        Load("echo"),
        make_server("evco", "echo-deadline"),
        make_server("floor", "echo", required=0.93, target=1),
        make_server("asio", "echo-deadline"),
    ),
    make_cpu_case(
        "lines",
        "Read a line, write it back; 16 pipelined",
        Load("echo --lines 16"),
        make_server("evco", "lines"),
        make_server("floor", "lines", required=0.8, target=0.95),
        make_server("asio", "lines"),
        make_server("asio-batched", "lines-batched", required=1),
    ),
    make_cpu_case(
        "chat",
        "Chat, 100 members, bursts of 32 lines, per delivery",
        Load("chat --lines 32"),
        make_example("chat_server"),
        make_server("asio", "chat", required=8, target=20),
        make_server("asio-batched", "chat-batched", required=1),
    ),
    BenchmarkCase(
        "idle",
        "Resident bytes per idle connection, at 10,000",
        Load("idle --connections 10000"),
        Metric.RESIDENT_BYTES,
        make_server("evco", "echo", required=1000, target=700),
        (make_server("asio", "echo"),),
    ),
)

WIRE = (
    make_asio_parity_case("tls_echo", "TLS echo, 64 B", Load("echo", tls=True), "echo"),
    make_asio_parity_case(
        "tls_echo_16k", "TLS echo, 16 KiB", Load("echo --size 16384", tls=True), "echo"
    ),
    make_asio_parity_case("tls_handshakes", "TLS handshakes", Load("handshakes", tls=True), "echo"),
    make_cpu_case(
        "tls_lines",
        "TLS lines, 16 pipelined",
        Load("echo --lines 16", tls=True),
        make_server("evco", "lines"),
        make_server("asio", "lines", required=4),
        make_server("asio-batched", "lines-batched"),
    ),
    make_proxy_case("proxy", "Proxy, 64 B", 64),
    make_proxy_case("proxy_16k", "Proxy, 16 KiB", 16384),
    make_cpu_case(
        "kv",
        "`redis-benchmark -t set,get -P 16`",
        RedisBenchmark(tests=("set", "get"), pipeline=16),
        make_example("kv_server"),
        Implementation("redis", "redis-server", required=1.5),
    ),
    make_asio_parity_case("udp_echo", "UDP echo, 64 B", Load("udp-echo"), "udp-echo"),
)

BALANCE = (
    make_balance_case("skewed", "8 busy of 200, all on one loop", over_static=1.7, over_asio=0.95),
    make_balance_case("random", "8 busy of 200, at random"),
    make_balance_case("even", "8 busy of 200, evenly spread", over_static=0.98),
)

GROUPS: dict[str, tuple[BenchmarkCase, ...]] = {
    "runtime": RUNTIME,
    "compute": COMPUTE,
    "features": FEATURES,
    "network": NETWORK,
    "wire": WIRE,
    "balance": BALANCE,
}
