#pragma once

#include <evco/runtime/base/detail/block_cache.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

namespace evco {

/// Allocates `size` bytes, aligned for `std::max_align_t`, from this thread's bounded cache.
/// Sizes up to 2 KiB are rounded up to a multiple of 16 and sizes up to 128 KiB to a power of two;
/// larger blocks are not cached. Freed memory beyond the caches is returned to the system.
///
/// Throws: std::bad_alloc.
/// Thread safety: callable on any thread.
inline void* allocate_block(std::size_t size) {
  if (size > detail::kMaxCachedBlockBytes) [[unlikely]]
    return detail::allocate_from_heap(size);
  const std::size_t size_class = detail::get_size_class(size);
  detail::FreeList& free_list = detail::get_thread_free_lists()[size_class];
  if (free_list.head == nullptr) [[unlikely]]
    return detail::refill_and_allocate(size_class);
  return free_list.pop();
}

/// Frees a block returned by `allocate_block(size)`. Works when memory is exhausted.
///
/// Thread safety: callable on any thread, not only the allocating one.
inline void free_block(void* block, std::size_t size) noexcept {
  if (size > detail::kMaxCachedBlockBytes) [[unlikely]]
    return detail::free_to_heap(block);
  const std::size_t size_class = detail::get_size_class(size);
  detail::FreeList& free_list = detail::get_thread_free_lists()[size_class];
  if (free_list.remaining_capacity == 0) [[unlikely]]
    return detail::flush_and_free(block, size_class);
  free_list.push(block);
}

/// Like `allocate_block`, but aligned to 64 bytes. Coroutine frames need this: the compiler does
/// not pass a frame's alignment to `operator new`.
///
/// Throws: std::bad_alloc.
inline void* allocate_frame(std::size_t size) {
  return allocate_block(detail::get_aligned_size(size));
}

/// Frees a block returned by `allocate_frame(size)`, on any thread.
inline void free_frame(void* frame, std::size_t size) noexcept {
  free_block(frame, detail::get_aligned_size(size));
}

/// A base class whose objects come from `allocate_block`, or from the heap if over-aligned.
struct PoolAllocated {
  /// Allocates the memory of a derived object.
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete is the matching one.
  static void* operator new(std::size_t size) { return allocate_block(size); }
  /// Frees the memory of a derived object.
  static void operator delete(void* block, std::size_t size) noexcept { free_block(block, size); }

  // The pool needs a sized delete, and Clang calls no sized aligned one if a constructor throws.
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

/// A base class for promise types, whose coroutine frames then come from `allocate_frame`.
struct FrameAllocated {
  /// Allocates a coroutine frame.
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete is the matching one.
  static void* operator new(std::size_t size) { return allocate_frame(size); }
  /// Frees a coroutine frame.
  static void operator delete(void* frame, std::size_t size) noexcept { free_frame(frame, size); }
};

/// A standard allocator over `allocate_block`.
template <class T>
  requires std::is_object_v<T>
struct BlockAllocator {
  /// The type of the allocated elements.
  using value_type = T;

  BlockAllocator() = default;
  /// Rebinds an allocator of another element type.
  template <class U>
    requires std::is_object_v<U>
  BlockAllocator(const BlockAllocator<U>& /*other*/) noexcept {}

  /// Returns uninitialized memory for `count` elements.
  ///
  /// Throws: std::bad_alloc.
  T* allocate(std::size_t count) {
    if constexpr (alignof(T) > alignof(std::max_align_t))
      return std::allocator<T>().allocate(count);
    if (count > PTRDIFF_MAX / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(allocate_block(count * sizeof(T)));
  }
  /// Frees `block`, which `allocate(count)` returned.
  void deallocate(T* block, std::size_t count) noexcept {
    if constexpr (alignof(T) > alignof(std::max_align_t)) {
      return std::allocator<T>().deallocate(block, count);
    }
    free_block(block, count * sizeof(T));
  }

  /// Always true: any instance can free the memory of another.
  bool operator==(const BlockAllocator&) const = default;
};

}  // namespace evco
