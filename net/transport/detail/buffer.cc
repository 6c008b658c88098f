#include <evco/net/transport/detail/buffer.h>
#include <evco/runtime/block_pool.h>

#include <algorithm>
#include <bit>

namespace evco::detail {

void Buffer::release() noexcept {
  if (block_ != nullptr) free_block(block_, capacity_);
  block_ = nullptr;
  begin_ = end_ = capacity_ = 0;
}

void Buffer::grow(std::size_t count) {
  constexpr std::size_t kMinBlockBytes = 256;
  const std::size_t used = size();
  // The consumed bytes pay for the copy, which keeps appending linear.
  if (used + count <= capacity_ && used <= begin_) {
    get_view().copy(block_, used);
  } else {
    const std::size_t capacity =
        std::bit_ceil(std::max(used + std::max(count, used / 2), kMinBlockBytes));
    auto* const block = static_cast<char*>(allocate_block(capacity));
    get_view().copy(block, used);
    release();
    block_ = block;
    capacity_ = capacity;
  }
  begin_ = 0;
  end_ = used;
}

}  // namespace evco::detail
