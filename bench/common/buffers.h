#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

namespace bench {

/// Storage for one read. It is left uninitialised, so only the pages in use become resident.
class ReadBuffer {
 public:
  static constexpr std::size_t kSize = std::size_t{64} * 1024;

  // A defaulted constructor would let value-initialisation zero the bytes.
  ReadBuffer() {}

  std::span<char> span() { return bytes_; }
  char* data() { return bytes_.data(); }

 private:
  std::array<char, kSize> bytes_;
};

/// Splits the input of a connection into lines without copying them.
class LineBuffer {
 public:
  /// Returns the free space, which is empty if one line fills the buffer. Invalidates returned
  /// lines.
  std::span<char> prepare_input() {
    std::memmove(bytes_.data(), bytes_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    return bytes_.span().subspan(end_);
  }

  void commit(std::size_t count) { end_ += count; }

  /// Consumes and returns the next complete line with its "\n", or returns an empty view.
  std::string_view take_line() {
    const std::string_view unread(bytes_.data() + begin_, end_ - begin_);
    const std::size_t newline = unread.find('\n');
    if (newline == std::string_view::npos) return {};
    begin_ += newline + 1;
    return unread.substr(0, newline + 1);
  }

  /// Consumes all complete lines, and returns them as one view.
  std::string_view take_lines() {
    const std::size_t first = begin_;
    while (!take_line().empty()) {
    }
    return {bytes_.data() + first, begin_ - first};
  }

 private:
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  ReadBuffer bytes_;
};

}  // namespace bench
