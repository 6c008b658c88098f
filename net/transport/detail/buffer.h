#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace evco::detail {

/// A queue of bytes in one block from the thread's block cache.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  std::string_view get_view() const noexcept { return {block_ + begin_, size()}; }
  std::size_t size() const noexcept { return end_ - begin_; }
  bool empty() const noexcept { return end_ == begin_; }

  void consume(std::size_t count) noexcept { begin_ += count; }

  /// Returns at least `count` writable bytes at the end, for `commit`. May replace the block.
  std::span<char> reserve(std::size_t count) {
    if (capacity_ - end_ < count) grow(count);
    return {block_ + end_, capacity_ - end_};
  }
  void commit(std::size_t count) noexcept { end_ += count; }

  void append(std::string_view bytes) {
    commit(bytes.copy(reserve(bytes.size()).data(), bytes.size()));
  }

  /// Discards the contents and frees the block.
  void release() noexcept;

 private:
  void grow(std::size_t count);

  char* block_ = nullptr;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace evco::detail
