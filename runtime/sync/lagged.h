#pragma once

#include <evco/runtime/base/errors.h>

#include <cstdint>
#include <system_error>

namespace evco {

/// Thrown to a Broadcast receiver that has missed values. Its code is `Errc::lagged`.
class Lagged : public std::system_error {
 public:
  /// An error for `missed_count` values.
  explicit Lagged(std::uint64_t missed_count);

  /// The number of values that were evicted before the receiver read them.
  std::uint64_t missed() const noexcept { return missed_count_; }

 private:
  std::uint64_t missed_count_;
};

}  // namespace evco
