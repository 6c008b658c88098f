// The compute cases on evco.

#include <evco/bench/common/compute_cases.h>
#include <evco/evco.h>

#include <concepts>
#include <cstdint>
#include <tuple>

namespace bench {
namespace {

struct Backend {
  template <std::invocable First, std::invocable Second>
  static std::tuple<std::int64_t, std::int64_t> fork(First first, Second second) {
    return evco::fork_join(first, second);
  }

  template <std::invocable<int> Term>
  static std::int64_t sum(int count, Term term) {
    return evco::parallel_reduce(0, count, std::int64_t{0}, term);
  }

  static std::int64_t run(std::int64_t (*function)()) {
    static evco::Runtime runtime({.threads = 1, .compute_thread_count = kComputeThreadCount});
    return runtime.block_on(evco::run_compute(function));
  }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::compute_bench_main<bench::Backend>(argc, argv); }
