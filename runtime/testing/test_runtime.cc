#include <evco/runtime/base/parse_integer.h>
#include <evco/runtime/loop/detail/virtual_time.h>
#include <evco/runtime/testing/test_runtime.h>

#include <cstdlib>
#include <format>
#include <memory>
#include <random>
#include <stdexcept>
#include <utility>

namespace evco::testing {

TestRuntime::TestRuntime(TestRuntimeOptions options)
    : Runtime({.threads = options.loops,
               .on_error = std::move(options.on_error),
               .stall_threshold = Delay::forever()},
              std::make_unique<evco::detail::VirtualTime>(options.seed)) {}

std::uint64_t choose_seed() {
  const char* const variable = std::getenv("EVCO_SEED");
  if (variable == nullptr) return std::random_device()();
  if (const auto seed = parse_integer<std::uint64_t>(variable)) return *seed;
  throw std::invalid_argument(
      std::format("choose_seed: EVCO_SEED (\"{}\") must be an unsigned 64-bit integer", variable));
}

}  // namespace evco::testing
