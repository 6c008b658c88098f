#include <evco/net/stream/detail/output_queue.h>
#include <evco/runtime/block_pool.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace evco::detail {

std::size_t PartCursor::fill_vectors(std::span<iovec> vectors,
                                     std::size_t max_bytes) const noexcept {
  std::size_t count = 0;
  std::size_t offset = offset_;
  for (const std::string_view part : parts_) {
    if (count == vectors.size() || max_bytes == 0) break;
    const std::string_view bytes = part.substr(std::exchange(offset, 0), max_bytes);
    if (!bytes.empty()) vectors[count++] = {const_cast<char*>(bytes.data()), bytes.size()};
    max_bytes -= bytes.size();
  }
  return count;
}

void OutputQueue::add_chunk(std::size_t min_size, std::size_t expected_size) {
  constexpr std::size_t kMinBlockBytes = 256;
  constexpr std::size_t kMaxGrowthBytes = 64 * 1024;
  // Growing with the queue keeps the number of chunks, and so of I/O vectors, small.
  const std::size_t preferred_size = std::clamp(std::max(sizeof(Chunk) + expected_size, 2 * size()),
                                                kMinBlockBytes, kMaxGrowthBytes);
  const std::size_t block_size = std::max(std::bit_ceil(preferred_size), sizeof(Chunk) + min_size);
  char* const block = static_cast<char*>(allocate_block(block_size));
  char* const bytes = block + sizeof(Chunk);
  auto* const chunk = new (block) Chunk{nullptr, bytes, bytes, block + block_size};
  chunk->next = chunk;
  link_chunks(chunk);
}

void OutputQueue::link_chunks(Chunk* last) noexcept {
  if (tail_ != nullptr) std::swap(tail_->next, last->next);
  tail_ = last;
}

void OutputQueue::splice(OutputQueue& other) noexcept {
  // Copying what fits prevents a backlog of nearly empty chunks.
  while (!other.empty()) {
    const std::string_view bytes(other.tail_->next->begin, other.tail_->next->end);
    if (bytes.size() > get_spare_capacity()) break;
    append(PartCursor({&bytes, 1}));
    other.consume(bytes.size());
  }
  if (other.empty()) return;
  link_chunks(std::exchange(other.tail_, nullptr));
  set_size(size() + other.size());
  other.set_size(0);
}

std::size_t OutputQueue::fill_vectors(std::span<iovec> vectors) const noexcept {
  if (empty()) return 0;
  std::size_t count = 0;
  const Chunk* chunk = tail_;
  do {
    chunk = chunk->next;
    vectors[count++] = {chunk->begin, static_cast<std::size_t>(chunk->end - chunk->begin)};
  } while (chunk != tail_ && count < vectors.size());
  return count;
}

void OutputQueue::consume(std::size_t count) noexcept {
  set_size(size() - count);
  while (count != 0) {
    Chunk* const chunk = tail_->next;
    const auto chunk_size = static_cast<std::size_t>(chunk->end - chunk->begin);
    if (count < chunk_size) {
      chunk->begin += count;
      return;
    }
    count -= chunk_size;
    tail_->next = chunk->next;
    if (chunk == tail_) tail_ = nullptr;
    free_block(chunk,
               static_cast<std::size_t>(chunk->capacity_end - reinterpret_cast<char*>(chunk)));
  }
}

}  // namespace evco::detail
