#include <evco/runtime/block_pool.h>
#include <evco/runtime/runtime.h>

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace evco::test {
namespace {

#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
constexpr bool kHasSanitizerAllocator = true;
#else
constexpr bool kHasSanitizerAllocator = false;
#endif

[[gnu::noinline]] std::size_t get_misalignment(const void* pointer, std::size_t alignment) {
  const volatile auto address = reinterpret_cast<std::uintptr_t>(pointer);
  return address % alignment;
}

std::vector<void*> allocate_blocks(std::size_t count, std::size_t size) {
  std::vector<void*> blocks(count);
  for (void*& block : blocks) block = allocate_block(size);
  return blocks;
}

TEST(BlockPool, BlocksOfEverySizeClassAreAlignedAndDisjoint) {
  std::vector<std::size_t> sizes{4095, 4097, 8192, 8193, 131072, 131073};
  for (std::size_t size = 0; size < 2100; size += 13) sizes.push_back(size);
  for (const std::size_t size : sizes) {
    const std::vector<void*> blocks = allocate_blocks(40, size);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      ASSERT_EQ(get_misalignment(blocks[index], alignof(std::max_align_t)), 0U) << size;
      std::memset(blocks[index], static_cast<int>(index), size);
    }
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      ASSERT_EQ(std::string_view(static_cast<char*>(blocks[index]), size),
                std::string(size, static_cast<char>(index)));
      free_block(blocks[index], size);
    }

    std::vector<void*> frames(5);
    for (void*& frame : frames) frame = allocate_frame(size);
    for (void* const frame : frames) {
      ASSERT_EQ(get_misalignment(frame, 64), 0U) << size;
      free_frame(frame, size);
    }
  }
}

template <std::size_t kAlignment>
  requires(std::has_single_bit(kAlignment))
struct alignas(kAlignment) AlignedObject : PoolAllocated {};

TEST(BlockPool, OverAlignedObjectsAreAligned) {
  std::vector<std::shared_ptr<void>> objects;
  for (int index = 0; index < 20; ++index) {
    EXPECT_EQ(get_misalignment(objects.emplace_back(new AlignedObject<32>).get(), 32), 0U);
    EXPECT_EQ(get_misalignment(objects.emplace_back(new AlignedObject<64>).get(), 64), 0U);
    EXPECT_EQ(get_misalignment(objects.emplace_back(new AlignedObject<256>).get(), 256), 0U);
  }
}

Task<std::size_t> sum_frame_misalignments(int depth, AlignedObject<64> parameter) {
  const AlignedObject<32> local;
  std::size_t sum = 0;
  if (depth > 0) sum = co_await sum_frame_misalignments(depth - 1, parameter);
  co_return sum + get_misalignment(&local, 32) + get_misalignment(&parameter, 64);
}

TEST(BlockPool, OverAlignedCoroutineLocalsAreAligned) {
  Runtime runtime({.threads = 1});
  EXPECT_EQ(runtime.block_on(sum_frame_misalignments(20, AlignedObject<64>())), 0U);
}

TEST(BlockPool, BlocksFreedOnAnotherThreadAreReused) {
  if (kHasSanitizerAllocator) GTEST_SKIP() << "a sanitizer can delay the reuse of a block";
  constexpr std::size_t kBlockCount = 1500;
  std::set<void*> addresses;
  for (int round = 0; round < 20; ++round) {
    const std::vector<void*> blocks = allocate_blocks(kBlockCount, 200);
    addresses.insert_range(blocks);
    std::jthread([&] {
      for (void* const block : blocks) free_block(block, 200);
    }).join();
  }
  EXPECT_LT(addresses.size(), 4 * kBlockCount);
}

TEST(BlockPool, ConcurrentBurstsNeverShareABlock) {
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int thread_index = 0; thread_index < 3; ++thread_index) {
    threads.emplace_back([thread_index] {
      for (const std::size_t count : {100, 5000, 700, 5000}) {
        const std::vector<void*> blocks = allocate_blocks(count, 500);
        for (void* const block : blocks) *static_cast<int*>(block) = thread_index;
        for (void* const block : blocks) {
          ASSERT_EQ(*static_cast<int*>(block), thread_index);
          free_block(block, 500);
        }
      }
    });
  }
}

TEST(BlockPool, BurstFreedInRandomOrderIsReturnedToTheSystem) {
  if (kHasSanitizerAllocator) GTEST_SKIP() << "a sanitizer keeps freed memory resident";
  constexpr std::size_t kBlockSize = 1024;
  std::vector<void*> blocks = allocate_blocks(64 * 1024, kBlockSize);
  std::ranges::shuffle(blocks, std::mt19937(1));
  for (void* const block : blocks) free_block(block, kBlockSize);

  const auto page_size = static_cast<std::size_t>(getpagesize());
  const std::size_t resident_count = std::ranges::count_if(blocks, [&](void* block) {
    unsigned char status = 0;
    void* const page = static_cast<char*>(block) - get_misalignment(block, page_size);
    return mincore(page, page_size, &status) == 0 && (status & 1) != 0;
  });
  EXPECT_LE(resident_count * kBlockSize, 12U * 1024 * 1024);
}

/// Exhausts the address space, frees the blocks on a thread that has no cache yet, and exits with
/// status 0 if allocation then works again.
[[noreturn]] void free_blocks_without_memory() {
  constexpr std::size_t kBlockSize = 1000;
  std::vector<void*> blocks = allocate_blocks(100, kBlockSize);
  blocks.reserve(1 << 20);
  std::jthread([&] {
    const rlimit limit{0, 0};
    setrlimit(RLIMIT_AS, &limit);
    for (void* volatile memory = &blocks; memory != nullptr;) memory = std::malloc(64);
    for (void* const block : blocks) free_block(block, kBlockSize);
    blocks.clear();
    try {
      while (true) blocks.push_back(allocate_block(kBlockSize));
    } catch (const std::bad_alloc&) {
      free_block(blocks.back(), kBlockSize);
    }
    _exit(allocate_block(kBlockSize) == blocks.back() ? 0 : 1);
  }).join();
  _exit(2);
}

TEST(BlockPoolDeathTest, ExhaustedMemoryThrowsAndFreeStillWorks) {
  if (kHasSanitizerAllocator) GTEST_SKIP() << "a sanitizer aborts when memory is exhausted";
  EXPECT_EXIT(free_blocks_without_memory(), ::testing::ExitedWithCode(0), "");
}

TEST(BlockAllocator, OverflowingCountThrows) {
  EXPECT_THROW(BlockAllocator<int>().allocate(SIZE_MAX / 4 + 2), std::bad_array_new_length);
}

}  // namespace
}  // namespace evco::test
