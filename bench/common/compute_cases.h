#pragma once

// The cases of the compute benchmark, written once for every implementation's primitives.

#include <evco/bench/common/runtime_cases.h>

#include <concepts>
#include <cstdint>
#include <tuple>

namespace bench {

inline constexpr int kComputeThreadCount = 2;

/// `fork(f, g)` returns both values. `sum(count, f)` adds `f(index)` for each index below `count`.
/// `run(f)` calls `f` on the implementation's threads.
template <class T>
concept ComputeBackend = requires(std::int64_t (*function)(), std::int64_t (*term)(int)) {
  { T::fork(function, function) } -> std::same_as<std::tuple<std::int64_t, std::int64_t>>;
  { T::sum(1, term) } -> std::same_as<std::int64_t>;
  { T::run(function) } -> std::same_as<std::int64_t>;
};

template <ComputeBackend Backend>
std::int64_t compute_fib(int index) {
  if (index < 2) return index;
  const auto [first, second] = Backend::fork([=] { return compute_fib<Backend>(index - 1); },
                                             [=] { return compute_fib<Backend>(index - 2); });
  return first + second;
}

/// Adds the numbers of the leaves of a tree in which each node has ten children.
template <ComputeBackend Backend>
std::int64_t compute_skynet(std::int64_t first_leaf, std::int64_t leaf_count) {
  if (leaf_count == 1) return first_leaf;
  const std::int64_t step = leaf_count / 10;
  return Backend::sum(
      10, [=](int child) { return compute_skynet<Backend>(first_leaf + (child * step), step); });
}

inline constexpr int kBoardSize = 11;

/// The arguments are bit masks of the attacked squares in the next row.
template <ComputeBackend Backend>
std::int64_t count_queens(unsigned columns, unsigned left_diagonals, unsigned right_diagonals) {
  if (columns == (1U << kBoardSize) - 1) return 1;
  return Backend::sum(kBoardSize, [=](int column) -> std::int64_t {
    const unsigned bit = 1U << column;
    if (((columns | left_diagonals | right_diagonals) & bit) != 0) return 0;
    return count_queens<Backend>(columns | bit, (left_diagonals | bit) << 1U,
                                 (right_diagonals | bit) >> 1U);
  });
}

/// Returns 1. The first tenth of the indices takes a hundred times as long as the rest.
inline std::int64_t run_uneven_iteration(int index) {
  constexpr int kSlowIndexCount = 10'000;
  auto state = static_cast<std::uint64_t>(index) | 1U;
  for (int step = index < kSlowIndexCount ? 1'000 : 10; step > 0; --step) state *= state + 2;
  return static_cast<std::int64_t>(state & 1U);
}

/// Repeats `Compute`, counting `Case.batch_size` operations for each correct result.
template <ComputeBackend Backend, const TimedCase& Case, std::int64_t Expected,
          std::int64_t (*Compute)()>
TimedWorkload make_compute_workload() {
  return {.benchmark_case = Case, .run = [](std::int64_t operation_count) {
            std::int64_t completed = 0;
            while (completed < operation_count && Backend::run(Compute) == Expected) {
              completed += Case.batch_size;
            }
            return completed;
          }};
}

/// fib(30). Each call is an operation.
inline constexpr TimedCase kFib{.name = "fib", .batch_size = 2'692'537};
/// A million leaves. Each node is an operation.
inline constexpr TimedCase kSkynet{.name = "skynet", .batch_size = 1'111'111};
/// The whole search is one operation.
inline constexpr TimedCase kQueens{.name = "queens"};
/// Each iteration is an operation.
inline constexpr TimedCase kUnevenLoop{.name = "uneven_loop", .batch_size = 100'000};

/// The body of `main`.
template <ComputeBackend Backend>
int compute_bench_main(int argc, char** argv) {
  constexpr auto kRunFib = +[] { return compute_fib<Backend>(30); };
  constexpr auto kRunSkynet = +[] { return compute_skynet<Backend>(0, 1'000'000); };
  constexpr auto kRunQueens = +[] { return count_queens<Backend>(0, 0, 0); };
  constexpr auto kRunLoop = +[] {
    return Backend::sum(kUnevenLoop.batch_size,
                        [](int index) { return run_uneven_iteration(index); });
  };
  return runtime_bench_main(
      argc, argv,
      {
          make_compute_workload<Backend, kFib, 832'040, kRunFib>(),
          make_compute_workload<Backend, kSkynet, 499'999'500'000, kRunSkynet>(),
          make_compute_workload<Backend, kQueens, 2'680, kRunQueens>(),
          make_compute_workload<Backend, kUnevenLoop, kUnevenLoop.batch_size, kRunLoop>(),
      });
}

}  // namespace bench
