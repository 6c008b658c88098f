// The code of the page on the compute pool.

#include <evco/evco.h>

#include <cmath>
#include <cstddef>
#include <vector>

namespace samples::compute {

// [fork_join]
long compute_fib(int index) {
  if (index < 2) return index;
  const auto [first, second] = evco::fork_join([=] { return compute_fib(index - 1); },
                                               [=] { return compute_fib(index - 2); });
  return first + second;
}

evco::Task<long> handle_request() { co_return co_await evco::run_compute(compute_fib, 40); }
// [/fork_join]

// [loops]
evco::Task<> normalize(std::vector<double>& values) {
  co_await evco::run_compute([&values] {
    const auto get_square = [&](std::size_t index) { return values[index] * values[index]; };
    const double length = std::sqrt(evco::parallel_reduce(0, values.size(), 0.0, get_square));
    evco::parallel_for(0, values.size(), [&](std::size_t index) { values[index] /= length; });
  });
}
// [/loops]

}  // namespace samples::compute
