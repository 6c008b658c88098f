#pragma once

#include <cstddef>

namespace evco {

/// What a read does with bytes at the end of the stream that no delimiter follows.
enum class Unterminated : bool {
  kDeliver,  ///< Returns them as the last frame.
  kError,    ///< Throws.
};

/// The format of a length-prefixed frame: the payload's length, big-endian, and then the payload.
struct FrameFormat {
  /// The maximum size of a payload.
  std::size_t max_bytes = 16 * 1024 * 1024;
  /// From 1 to 8.
  std::size_t prefix_bytes = 4;
};

}  // namespace evco
