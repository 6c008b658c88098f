#pragma once

#include <evco/net/stream/stream.h>
#include <evco/runtime/task/task.h>

#include <cstdint>

namespace evco {

/// The number of bytes that `relay` copied in each direction.
struct RelayTotals {
  /// Bytes read from the first stream and written to the second.
  std::uint64_t first_to_second = 0;
  /// Bytes read from the second stream and written to the first.
  std::uint64_t second_to_first = 0;
};

/// Copies bytes both ways between two streams, starting with what they have buffered, until both
/// directions have ended. A half-close is forwarded, and the other direction continues.
///
/// Throws: the first failure of either stream. Both then end as with `Stream::close_with_error`, so
/// that neither peer mistakes a truncated transfer for a complete one.
/// Cancellation: ends both streams in the same way.
Task<RelayTotals> relay(Stream& first, Stream& second);

}  // namespace evco
