#pragma once

#include <fcntl.h>

namespace evco::detail {

/// Whether descriptor 0, 1 or 2 is a standard stream. If the process started without it, the number
/// is unused, or belongs to a descriptor that the process opened later, with FD_CLOEXEC.
inline bool is_standard_descriptor_open(int descriptor) noexcept {
  const int flags = fcntl(descriptor, F_GETFD);
  return flags >= 0 && (flags & FD_CLOEXEC) == 0;
}

/// The lowest number that is not that of a standard stream.
inline constexpr int kFirstOrdinaryDescriptor = 3;

}  // namespace evco::detail
