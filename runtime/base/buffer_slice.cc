#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/block_pool.h>

#include <cstddef>
#include <new>

namespace evco {
namespace {

/// Up to this size the bytes follow the header in one block. Larger sizes are usually powers of
/// two, which a header in the same block would push into the next size class.
constexpr std::size_t kMaxInlineBufferBytes = 992;

}  // namespace

SharedBuffer::SharedBuffer(std::size_t size) {
  if (size <= kMaxInlineBufferBytes) {
    char* const block = static_cast<char*>(allocate_block(sizeof(Header) + size));
    header_ = new (block) Header{1, size, block + sizeof(Header)};
    return;
  }
  void* const header = allocate_block(sizeof(Header));
  try {
    header_ = new (header) Header{1, size, static_cast<char*>(allocate_block(size))};
  } catch (...) {
    free_block(header, sizeof(Header));
    throw;
  }
}

void SharedBuffer::release(Header* header) noexcept {
  // Acquire and release order every use of the bytes before the deallocation. The only reference
  // needs no read-modify-write.
  if (header->reference_count.load(std::memory_order_acquire) != 1 &&
      header->reference_count.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  const std::size_t size = header->size;
  if (size <= kMaxInlineBufferBytes) return free_block(header, sizeof(Header) + size);
  free_block(header->data, size);
  free_block(header, sizeof(Header));
}

BufferSlice::BufferSlice(std::string_view bytes, std::in_place_t /*tag*/) : buffer_(bytes.size()) {
  bytes.copy(buffer_.data(), bytes.size());
  std::string_view::operator=({buffer_.data(), bytes.size()});
}

}  // namespace evco
