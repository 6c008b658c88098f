#pragma once

#include <cstdint>

namespace evco::detail {

/// How far a stream has closed. It only increases.
///
///   kOpen ─shutdown_write─► kShuttingDown ─flushed─► kHalfClosed
///     │                          │                        │
///     └─────────close────────────┴─► kClosing ─flushed─► kLingering ─acknowledged─► kClosed
///
/// `close_with_error` leads from any of the first three to kFailing, and `abort` from any state to
/// kClosed. Leaving kOpen seals the RemoteOutput, so "flushed" includes every accepted `try_write`.
enum class CloseState : std::uint8_t {
  kOpen,
  kShuttingDown,  ///< New writes fail. The buffered output is sent, and then the end of output.
  kHalfClosed,    ///< The transport has all output and its end. Reading continues.
  kClosing,       ///< As kShuttingDown, but reads fail and input is discarded.
  kLingering,     ///< The transport has all output, and is never aborted from here on.
  kFailing,       ///< The buffered output is delivered, and then the transport is aborted.
  kClosed,        ///< The transport is destroyed.
};

}  // namespace evco::detail
