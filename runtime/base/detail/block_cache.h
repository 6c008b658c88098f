#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <bit>
#include <cstddef>
#include <new>
#include <utility>

// The inline part of the block pool: size classes, and each thread's free list for each class.
namespace evco::detail {

/// A block whose size is a multiple of this value is also aligned to it.
inline constexpr std::size_t kMaxBlockAlignment = 64;

// Small classes are multiples of kSizeClassStepBytes; the others are powers of two.
inline constexpr std::size_t kSizeClassStepBytes = 16;
inline constexpr std::size_t kMaxSmallBlockBytes = 2048;
inline constexpr std::size_t kMaxCachedBlockBytes = 128 * 1024;

/// Precondition: `size` is at most kMaxCachedBlockBytes.
constexpr std::size_t get_size_class(std::size_t size) noexcept {
  if (size <= kMaxSmallBlockBytes) [[likely]]
    return (size + kSizeClassStepBytes - 1) / kSizeClassStepBytes;
  return kMaxSmallBlockBytes / kSizeClassStepBytes +
         std::bit_width((size - 1) / kMaxSmallBlockBytes);
}

struct FreeBlock {
  FreeBlock* next;
};

struct FreeList {
  void* pop() noexcept {
    ++remaining_capacity;
    return std::exchange(head, head->next);
  }
  void push(void* block) noexcept {
    --remaining_capacity;
    head = new (block) FreeBlock{head};
  }

  FreeBlock* head;
  std::size_t remaining_capacity;
};

extern "C" {
/// Indexed by size class. A thread with no cache points to lists with no blocks and no capacity.
extern constinit thread_local FreeList* evco_thread_free_lists;
}

FreeList* load_thread_free_lists() noexcept;

/// GCC splits a coroutine before it optimizes it. Clang optimizes first, so the access is opaque
/// there: a thread-local address must not be reused after a suspension that changes thread.
inline FreeList* get_thread_free_lists() noexcept {
#if !defined(__clang__)
  return evco_thread_free_lists;
#elif defined(__x86_64__) && (defined(__PIE__) || !defined(__PIC__))
  // Executables only: in a shared object, this relocation requires static TLS and can fail dlopen.
  FreeList* lists = nullptr;
  asm volatile("movq evco_thread_free_lists@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0"
               : "=r"(lists));
  return lists;
#else
  return load_thread_free_lists();
#endif
}

void* refill_and_allocate(std::size_t size_class);
void flush_and_free(void* block, std::size_t size_class) noexcept;

inline void* allocate_from_heap(std::size_t size) {
  return ::operator new(size, std::align_val_t{kMaxBlockAlignment});
}

inline void free_to_heap(void* block) noexcept {
  ::operator delete(block, std::align_val_t{kMaxBlockAlignment});
}

constexpr std::size_t get_aligned_size(std::size_t size) noexcept {
  return size > kMaxCachedBlockBytes ? size
                                     : (size + kMaxBlockAlignment - 1) & ~(kMaxBlockAlignment - 1);
}

}  // namespace evco::detail
