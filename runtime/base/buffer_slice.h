#pragma once

#include <evco/runtime/base/assert.h>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <format>
#include <string_view>
#include <utility>

namespace evco {

class BufferSlice;

/// A reference-counted block of uninitialized memory, which a producer fills and then slices:
///
///   SharedBuffer buffer(1500);
///   const std::size_t size = receive_into(buffer.data(), buffer.size());
///   BufferSlice packet = buffer.slice(0, size);
///
/// The producer must not write to bytes that a slice refers to. `is_unique` tells when none does.
///
/// Thread safety: as `std::shared_ptr`.
class SharedBuffer {
 public:
  SharedBuffer() = default;
  /// Allocates `size` bytes from the thread's block cache.
  ///
  /// Throws: std::bad_alloc.
  explicit SharedBuffer(std::size_t size);
  SharedBuffer(const SharedBuffer& other) noexcept : header_(other.header_) {
    // Relaxed: the reference in `other` keeps the block alive.
    if (header_ != nullptr) header_->reference_count.fetch_add(1, std::memory_order_relaxed);
  }
  SharedBuffer(SharedBuffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  SharedBuffer& operator=(SharedBuffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~SharedBuffer() {
    if (header_ != nullptr) release(header_);
  }

  /// Whether it refers to a buffer.
  explicit operator bool() const noexcept { return header_ != nullptr; }
  /// Returns the first byte's address, or null if there is no buffer.
  char* data() const noexcept { return header_ != nullptr ? header_->data : nullptr; }
  /// Returns the buffer's size in bytes, or 0 if there is no buffer.
  std::size_t size() const noexcept { return header_ != nullptr ? header_->size : 0; }

  /// Whether this is the only reference to a block, so that all of it may be overwritten.
  bool is_unique() const noexcept {
    // Acquire: other threads' reads of the bytes precede the release of their references.
    return header_ != nullptr && header_->reference_count.load(std::memory_order_acquire) == 1;
  }

  /// Whether a slice of `count` bytes would be a small fraction of a large block.
  bool is_oversized_for(std::size_t count) const noexcept {
    constexpr std::size_t kMaxSmallBlockBytes = 4096;
    constexpr std::size_t kMaxOverheadFactor = 16;
    return size() > kMaxSmallBlockBytes && size() / kMaxOverheadFactor > count;
  }

  /// Returns `count` bytes from `offset` without copying them. The range must be inside the block.
  BufferSlice slice(std::size_t offset, std::size_t count) const noexcept;

  /// The same, but copies the range if `is_oversized_for(count)`, so that a long-lived slice does
  /// not retain a large block.
  ///
  /// Throws: std::bad_alloc.
  BufferSlice slice_or_copy(std::size_t offset, std::size_t count) const;

 private:
  struct Header {
    std::atomic<std::size_t> reference_count;
    std::size_t size;
    char* data;
  };

  static void release(Header* header) noexcept;

  Header* header_ = nullptr;
};

/// Immutable bytes that stay valid for as long as the slice lives: across later reads, on other
/// threads, and after their source is destroyed. Copies share the bytes. It has the read-only
/// interface of `std::string_view`, and converts to one.
///
///   std::vector<BufferSlice> lines;
///   while (auto line = co_await stream.read_line()) lines.push_back(*line);
///
/// Thread safety: as `std::shared_ptr<const std::string>`.
class BufferSlice : public std::string_view {
 public:
  BufferSlice() = default;
  /// Copies `bytes`.
  ///
  /// Throws: std::bad_alloc.
  template <class Text>
    requires(std::convertible_to<const Text&, std::string_view> &&
             !std::derived_from<Text, BufferSlice>)
  BufferSlice(const Text& bytes) : BufferSlice(std::string_view(bytes), std::in_place) {}

  BufferSlice(const BufferSlice&) = default;
  BufferSlice(BufferSlice&& other) noexcept
      : std::string_view(std::exchange<std::string_view>(other, std::string_view())),
        buffer_(std::move(other.buffer_)) {}
  BufferSlice& operator=(BufferSlice other) noexcept {
    swap(other);
    return *this;
  }
  ~BufferSlice() = default;

  /// Exchanges the two slices without copying their bytes.
  friend void swap(BufferSlice& first, BufferSlice& second) noexcept { first.swap(second); }
  /// Exchanges the two slices without copying their bytes.
  void swap(BufferSlice& other) noexcept {
    std::string_view::swap(other);
    std::swap(buffer_, other.buffer_);
  }

  /// Returns a slice that shares these bytes.
  ///
  /// Throws: std::out_of_range if `offset` exceeds `size()`.
  BufferSlice substr(std::size_t offset = 0, std::size_t count = npos) const {
    return {buffer_, std::string_view::substr(offset, count)};
  }

  /// The block that holds the bytes. Empty for a default-constructed slice.
  const SharedBuffer& get_buffer() const noexcept { return buffer_; }

 private:
  friend class SharedBuffer;

  BufferSlice(std::string_view bytes, std::in_place_t /*tag*/);
  BufferSlice(SharedBuffer buffer, std::string_view bytes) noexcept
      : std::string_view(bytes), buffer_(std::move(buffer)) {}

  SharedBuffer buffer_;
};

inline BufferSlice SharedBuffer::slice(std::size_t offset, std::size_t count) const noexcept {
  EVCO_ASSERT(offset <= size() && count <= size() - offset, "the range must be inside the block");
  return {*this, std::string_view(data() + offset, count)};
}

inline BufferSlice SharedBuffer::slice_or_copy(std::size_t offset, std::size_t count) const {
  if (!is_oversized_for(count)) return slice(offset, count);
  return std::string_view(data() + offset, count);
}

}  // namespace evco

template <>
struct std::hash<evco::BufferSlice> : std::hash<std::string_view> {};

template <>
struct std::formatter<evco::BufferSlice> : std::formatter<std::string_view> {};
