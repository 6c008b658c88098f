#include <evco/net/http/message/body_writer.h>
#include <evco/net/http/message/detail/file_source.h>
#include <evco/runtime/control/sleep.h>

#include <format>
#include <stdexcept>

namespace evco::http {

/// Checks that a write of `count` bytes may start, and excludes others until it is destroyed.
class BodyWriter::WriteScope {
 public:
  WriteScope(BodyWriter& writer, std::uint64_t count) : flag_(writer.is_writing_) {
    if (writer.is_broken_)
      throw std::logic_error("BodyWriter::write: an earlier write_file failed");
    if (writer.declared_size_ && count > *writer.declared_size_ - writer.written_size_) {
      throw std::length_error(
          std::format("BodyWriter::write: {} bytes after {} exceed the declared size ({})", count,
                      writer.written_size_, *writer.declared_size_));
    }
  }

 private:
  struct Flag {
    explicit Flag(std::atomic<bool>& flag) : is_set(flag) {
      // Acquire and release: the previous write may have run on another thread.
      if (is_set.exchange(true, std::memory_order_acquire)) {
        throw std::logic_error("BodyWriter::write: another write is in progress");
      }
    }
    Flag(const Flag&) = delete;
    ~Flag() { is_set.store(false, std::memory_order_release); }

    std::atomic<bool>& is_set;
  };

  Flag flag_;
};

Task<> BodyWriter::write_view(std::string_view bytes) {
  if (bytes.empty()) co_return;
  const WriteScope scope(*this, bytes.size());
  co_await send_bytes(bytes);
  written_size_ += bytes.size();
}

Task<> BodyWriter::write_file(int file, std::uint64_t offset, std::uint64_t count) {
  if (count == 0) co_return;
  const WriteScope scope(*this, count);
  is_broken_ = true;
  co_await send_file(file, offset, count);
  is_broken_ = false;
  written_size_ += count;
}

Task<> BodyWriter::send_file(int file, std::uint64_t offset, std::uint64_t count) {
  while (count != 0) {
    const BufferSlice block = co_await detail::read_file_block(file, offset, count);
    co_await send_bytes(block);
    offset += block.size();
    count -= block.size();
  }
}

Task<> BodyWriter::wait_for_drain() { co_await sleep_for(Delay::forever()); }

void BodyWriter::check_complete() const {
  if (is_writing_.load(std::memory_order_acquire) || is_broken_) {
    throw std::logic_error("BodyWriter: the producer returned with a write incomplete");
  }
  if (declared_size_ && written_size_ != *declared_size_) {
    throw std::length_error(
        std::format("BodyWriter: the body's size ({}) is less than the declared size ({})",
                    written_size_, *declared_size_));
  }
}

}  // namespace evco::http
