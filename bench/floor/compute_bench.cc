// The compute cases as a serial program.

#include <evco/bench/common/compute_cases.h>

#include <concepts>
#include <cstdint>
#include <tuple>

namespace bench {
namespace {

struct Backend {
  template <std::invocable First, std::invocable Second>
  static std::tuple<std::int64_t, std::int64_t> fork(First first, Second second) {
    return {first(), second()};
  }

  template <std::invocable<int> Term>
  static std::int64_t sum(int count, Term term) {
    std::int64_t total = 0;
    for (int index = 0; index < count; ++index) total += term(index);
    return total;
  }

  static std::int64_t run(std::int64_t (*function)()) { return function(); }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::compute_bench_main<bench::Backend>(argc, argv); }
