#include <benchmark/benchmark.h>
#include <evco/bench/common/runtime_cases.h>
#include <malloc.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <initializer_list>

namespace bench {
namespace {

std::int64_t read_resident_bytes() {
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// All iterations are one call, so starting and stopping the loops happens once per measurement.
void measure_time(benchmark::State& state, TimedWorkload workload) {
  const std::int64_t batch_size = workload.benchmark_case.batch_size;
  const std::int64_t operation_count =
      (state.max_iterations + batch_size - 1) / batch_size * batch_size;
  while (state.KeepRunningBatch(operation_count)) {
    if (workload.run(operation_count) != operation_count) {
      state.SkipWithError("the completed operation count differs from the requested count");
    }
  }
}

// Resident memory counts every allocator alike, whether or not it is built on malloc.
void measure_memory(benchmark::State& state, SleepingWorkload workload) {
  while (state.KeepRunning()) {
    malloc_trim(0);
    const std::int64_t before = read_resident_bytes();
    workload([&] {
      state.counters["bytes_per_task"] =
          static_cast<double>(read_resident_bytes() - before) / kSleepingTaskCount;
    });
  }
}

}  // namespace

int runtime_bench_main(int argc, char** argv, std::initializer_list<TimedWorkload> timed,
                       SleepingWorkload sleeping) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  if (sleeping != nullptr) {
    benchmark::RegisterBenchmark("sleeping_task", measure_memory, sleeping)->Iterations(1);
  }
  for (const TimedWorkload& workload : timed) {
    benchmark::RegisterBenchmark(workload.benchmark_case.name, measure_time, workload)
        ->MeasureProcessCPUTime()
        ->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}

}  // namespace bench
