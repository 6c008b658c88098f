"""The layers of the library, lowest first. tools/check_layers also evaluates this file as Python.

A layer may include only itself and the layers before it.
"""

# For each package, the directories that are layers. The value lists the headers that belong to the
# layer although their documented path is in the package's root. The package's remaining files are
# its highest layer.
LAYERS = {
    "runtime": {
        "base": ["block_pool.h", "counters.h", "prefetch.h"],
        "scheduler": ["timer.h", "turn_hook.h", "waiter.h"],
        "task": [],
        "loop": ["io_watcher.h"],
        "control": ["schedule.h"],
        "sync": [],
        "diagnostics": [],
        "pool": [],
        "os": [],
    },
    "net": {
        "address": [],
        "socket": [],
        "transport": [],
        "stream": [],
        "udp": [],
        "dns": [],
        "client": [],
        "server": [],
        "process": [],
    },
}

# The optional libraries, which are above all layers. Each is a package with its own BUILD file.
COMPONENTS = [
    "//runtime/testing:test_runtime",
    "//net/tls:tls",
    "//net/http:http",
]
