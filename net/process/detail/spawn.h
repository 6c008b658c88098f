#pragma once

#include <evco/net/process/detail/child_process.h>
#include <evco/net/process/process.h>
#include <evco/runtime/base/descriptor.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace evco::detail {

struct SpawnedChild {
  std::shared_ptr<ChildProcess> process;
  /// The parent's non-blocking end of each `Stdio::kPipe`, indexed by the child's descriptor.
  std::array<Descriptor, 3> pipes;
};

/// Starts a program, and blocks until it is loaded. `operation` is the caller's name for errors.
SpawnedChild spawn_child(const char* operation, const std::vector<std::string>& arguments,
                         const ProcessOptions& options);

}  // namespace evco::detail
