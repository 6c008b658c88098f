// The compute cases on oneTBB, with its default partitioner.

#include <evco/bench/common/compute_cases.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_arena.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <tuple>

namespace bench {
namespace {

struct Backend {
  template <std::invocable First, std::invocable Second>
  static std::tuple<std::int64_t, std::int64_t> fork(First first, Second second) {
    std::tuple<std::int64_t, std::int64_t> values;
    tbb::parallel_invoke([&] { std::get<0>(values) = first(); },
                         [&] { std::get<1>(values) = second(); });
    return values;
  }

  template <std::invocable<int> Term>
  static std::int64_t sum(int count, Term term) {
    const auto add_range = [&term](const tbb::blocked_range<int>& range, std::int64_t total) {
      for (int index = range.begin(); index < range.end(); ++index) total += term(index);
      return total;
    };
    return tbb::parallel_reduce(tbb::blocked_range<int>(0, count), std::int64_t{0}, add_range,
                                std::plus<>());
  }

  static std::int64_t run(std::int64_t (*function)()) {
    static tbb::task_arena arena(kComputeThreadCount);
    return arena.execute(function);
  }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::compute_bench_main<bench::Backend>(argc, argv); }
