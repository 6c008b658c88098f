#include <evco/runtime/base/detail/cpu_count.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>

namespace evco::detail {
namespace {

std::optional<std::size_t> read_cpu_quota(const std::string& directory, bool is_version_2) {
  std::int64_t quota = 0;  // "max" in v2 fails to parse, and v1 has -1.
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota + period - 1) / period;
}

}  // namespace

std::optional<std::size_t> get_cgroup_cpu_limit(const std::string& membership_path,
                                                const std::string& mount_point) {
  std::optional<std::size_t> limit;
  std::ifstream file(membership_path);
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(file, id, ':') && getline(file, controllers, ':') && getline(file, path)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !("," + controllers + ",").contains(",cpu,")) continue;
    const std::string root = is_version_2 ? mount_point : mount_point + "/cpu";
    for (std::size_t end = path.size(); end != std::string::npos;
         end = end == 0 ? std::string::npos : path.rfind('/', end - 1)) {
      if (const auto quota = read_cpu_quota(root + path.substr(0, end), is_version_2)) {
        limit = std::min(limit.value_or(*quota), *quota);
      }
    }
  }
  return limit;
}

std::size_t get_usable_cpu_count() {
  std::array<cpu_set_t, 8> mask{};  // 8,192 CPUs, the maximum that Linux supports.
  sched_getaffinity(0, sizeof(mask), mask.data());
  const auto cpu_count =
      static_cast<std::size_t>(std::max(CPU_COUNT_S(sizeof(mask), mask.data()), 1));
  return std::min(cpu_count,
                  get_cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cpu_count));
}

}  // namespace evco::detail
