#pragma once

#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <span>
#include <string_view>

namespace evco::detail {

/// The input that a stream has received and not yet delivered.
///
/// Bytes are overwritten only while no slice shares their block. The last result also stays valid
/// until the next read, so that a `std::string_view` converted from it does not dangle.
///
/// Owner: the reading task. It uses the buffer on the stream's loop during a read, and on its own
/// loop between reads.
class InputBuffer {
 public:
  std::string_view get_view() const noexcept { return {block_.data() + begin_, size()}; }
  std::size_t size() const noexcept { return end_ - begin_; }
  bool empty() const noexcept { return end_ == begin_; }

  void consume(std::size_t count) noexcept { begin_ += count; }

  /// Consumes and returns the first `count` bytes. If it throws std::bad_alloc it has no effect.
  BufferSlice take(std::size_t count) {
    if (block_.is_oversized_for(count)) [[unlikely]]
      return take_copy(count);
    begin_ += count;
    return block_.slice(begin_ - count, count);
  }

  /// Puts consumed `bytes` back at the front. It allocates only if the block has changed since.
  void restore(std::string_view bytes);

  /// Returns at least `count` writable bytes at the end, for `commit`.
  std::span<char> reserve(std::size_t count) {
    if (block_.size() - end_ < count) grow(count);
    return {block_.data() + end_, block_.size() - end_};
  }
  void commit(std::size_t count) noexcept { end_ += count; }

  /// Releases the block if it is empty, or replaces it if most of it is unused.
  void shrink() noexcept;

  void clear() noexcept { *this = {}; }

 private:
  BufferSlice take_copy(std::size_t count);
  void grow(std::size_t count);
  void reallocate(std::size_t capacity, std::string_view prefix = {});

  SharedBuffer block_;
  SharedBuffer last_copy_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace evco::detail
