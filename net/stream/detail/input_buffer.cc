#include <evco/net/stream/detail/input_buffer.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace evco::detail {

BufferSlice InputBuffer::take_copy(std::size_t count) {
  BufferSlice copy(get_view().substr(0, count));
  last_copy_ = copy.get_buffer();
  begin_ += count;
  return copy;
}

void InputBuffer::restore(std::string_view bytes) {
  const std::string_view consumed(block_.data(), begin_);
  if (consumed.ends_with(bytes)) {
    begin_ -= bytes.size();
  } else {
    reallocate(bytes.size() + size(), bytes);
  }
}

void InputBuffer::shrink() noexcept {
  // Copying this much costs less than the cache misses of many streams' large blocks.
  constexpr std::size_t kMaxCopyBytes = 4096;
  constexpr std::size_t kMaxRetainedBytes = 256 * 1024;
  if (empty()) return clear();
  const std::size_t capacity = block_.size();
  const bool is_small = size() <= kMaxCopyBytes && capacity > kMaxCopyBytes;
  if (!is_small && (capacity <= kMaxRetainedBytes || size() >= capacity / 8)) return;
  try {
    reallocate(size());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // The large block remains usable.
  }
}

void InputBuffer::grow(std::size_t count) {
  const std::size_t used = size();
  // The consumed bytes pay for the copy, which keeps appending linear.
  if (used + count <= block_.size() && used <= begin_ && block_.is_unique()) {
    get_view().copy(block_.data(), used);
    begin_ = 0;
    end_ = used;
  } else {
    reallocate(std::bit_ceil(used + std::max(count, used / 2)));
  }
}

void InputBuffer::reallocate(std::size_t capacity, std::string_view prefix) {
  SharedBuffer block(capacity);
  const std::size_t offset = prefix.copy(block.data(), prefix.size());
  end_ = offset + get_view().copy(block.data() + offset, size());
  begin_ = 0;
  block_ = std::move(block);
}

}  // namespace evco::detail
