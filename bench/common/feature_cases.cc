#include <evco/bench/common/feature_cases.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <system_error>

namespace bench {
namespace {

double read_peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string token; status >> token && token != "VmHWM:";) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

}  // namespace

CachedFile::CachedFile() {
  const int descriptor = mkstemp(path_.data());
  if (descriptor < 0) throw std::system_error(errno, std::system_category(), "create " + path_);
  close(descriptor);
  std::ofstream(path_) << std::string(kSize, 'x');
}

CachedFile::~CachedFile() { unlink(path_.c_str()); }

Count get_write_count(Count size) {
  return std::clamp<Count>((Count{256} << 20) / size, 1, 100'000);
}

std::chrono::nanoseconds get_deadline_offset(Count index) {
  return std::chrono::nanoseconds(index * 2'654'435'761) % kShortDelay;
}

int feature_bench_main(int argc, char** argv, std::initializer_list<FeatureCase> features) {
  using std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  const auto* const feature =
      std::ranges::find(features, argc == 4 ? argv[1] : "", &FeatureCase::name);
  if (feature == features.end()) {
    std::fputs("usage: feature_bench NAME SIZE SECONDS, where NAME is a case that it implements\n",
               stderr);
    return 2;
  }
  const Count size = std::stoll(argv[2]);
  const Seconds duration(std::stod(argv[3]));

  const double resident_before = read_peak_resident_bytes();
  const std::clock_t cpu_start = std::clock();
  const auto start = steady_clock::now();
  auto operation_count = static_cast<double>(feature->run(size));
  const double bytes = read_peak_resident_bytes() - resident_before;
  while (steady_clock::now() - start < duration)
    operation_count += static_cast<double>(feature->run(size));
  const Seconds wall = steady_clock::now() - start;
  const double cpu = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  std::printf("{\"wall_ns\": %f, \"cpu_ns\": %f, \"bytes\": %f}\n",
              1e9 * wall.count() / operation_count, 1e9 * cpu / operation_count,
              bytes / static_cast<double>(size));
  return 0;
}

}  // namespace bench
