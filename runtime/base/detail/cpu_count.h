#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace evco::detail {

/// Returns the number of CPUs in the process's affinity mask, limited by its cgroup quota.
std::size_t get_usable_cpu_count();

/// Returns the lowest CPU quota of the process's cgroups (v2 or v1) and their ancestors, rounded
/// up. `membership_path` is a file in the format of /proc/self/cgroup.
std::optional<std::size_t> get_cgroup_cpu_limit(const std::string& membership_path,
                                                const std::string& mount_point);

}  // namespace evco::detail
