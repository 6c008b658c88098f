#pragma once

#include <sys/uio.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

namespace evco::detail {

/// The bytes of one write that have not been sent or buffered yet.
class PartCursor {
 public:
  explicit PartCursor(std::span<const std::string_view> parts) noexcept : parts_(parts) {
    for (const std::string_view part : parts) size_ += part.size();
  }

  std::size_t size() const noexcept { return size_; }

  void advance(std::size_t count) noexcept {
    size_ -= count;
    for (offset_ += count; !parts_.empty() && offset_ >= parts_[0].size();
         parts_ = parts_.subspan(1)) {
      offset_ -= parts_[0].size();
    }
  }

  void copy_to(char* destination) const noexcept {
    std::size_t offset = offset_;
    for (const std::string_view part : parts_) {
      const std::size_t count = part.size() - offset;
      // A call costs more than a line's terminator does.
      if (count == 1) *destination = part[offset];
      if (count > 1) std::memcpy(destination, part.data() + offset, count);
      destination += count;
      offset = 0;
    }
  }

  /// Describes up to `max_bytes` from the front in `vectors`, and returns the number used.
  std::size_t fill_vectors(std::span<iovec> vectors, std::size_t max_bytes) const noexcept;

 private:
  std::span<const std::string_view> parts_;
  std::size_t offset_ = 0;  // In the first part.
  std::size_t size_ = 0;
};

/// Output that a stream has accepted and not yet sent, as a list of chunks. Growing copies nothing,
/// and only `append` allocates.
///
/// Owner: the stream's loop, or the holder of RemoteOutput's lock. Any thread may call `size`.
class OutputQueue {
 public:
  OutputQueue() = default;
  OutputQueue(const OutputQueue&) = delete;
  OutputQueue& operator=(const OutputQueue&) = delete;
  ~OutputQueue() { consume(size()); }

  std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  bool empty() const noexcept { return tail_ == nullptr; }

  /// Appends all of `parts`, or throws std::bad_alloc with no effect. A new chunk has room for
  /// `expected_size` bytes.
  void append(const PartCursor& parts, std::size_t expected_size = 0) {
    if (parts.size() == 0) return;
    if (get_spare_capacity() < parts.size()) add_chunk(parts.size(), expected_size);
    parts.copy_to(tail_->end);
    tail_->end += parts.size();
    set_size(size() + parts.size());
  }

  /// Moves all of `other` to the end.
  void splice(OutputQueue& other) noexcept;

  /// Describes chunks from the front in `vectors`, and returns the number used.
  std::size_t fill_vectors(std::span<iovec> vectors) const noexcept;

  void consume(std::size_t count) noexcept;

 private:
  /// Its bytes follow it in the same block. It is never empty.
  struct Chunk {
    Chunk* next;
    char* begin;
    char* end;
    char* capacity_end;
  };

  std::size_t get_spare_capacity() const noexcept {
    return tail_ != nullptr ? static_cast<std::size_t>(tail_->capacity_end - tail_->end) : 0;
  }
  void set_size(std::size_t size) noexcept { size_.store(size, std::memory_order_relaxed); }
  void add_chunk(std::size_t min_size, std::size_t expected_size);
  void link_chunks(Chunk* last) noexcept;

  Chunk* tail_ = nullptr;              // The list is circular: `tail_->next` is the first chunk.
  std::atomic<std::size_t> size_ = 0;  // Relaxed: other threads use it only for back-pressure.
};

}  // namespace evco::detail
