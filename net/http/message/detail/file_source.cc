#include <evco/net/http/message/detail/file_source.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/pool/blocking.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <utility>

namespace evco::http::detail {
namespace {

class FileSource final : public BodySource {
 public:
  FileSource(std::shared_ptr<const Descriptor> file, std::uint64_t offset, std::uint64_t count)
      : BodySource(MessageKind::kRequest),
        file_(std::move(file)),
        offset_(offset),
        remaining_size_(count) {}

  Task<std::optional<BufferSlice>> read_some() override {
    if (remaining_size_ == 0) co_return std::nullopt;
    BufferSlice block = co_await read_file_block(file_->get(), offset_, remaining_size_);
    offset_ += block.size();
    remaining_size_ -= block.size();
    co_return block;
  }

  Task<> write_to(BodyWriter& writer) override {
    co_await writer.write_file(file_->get(), offset_, remaining_size_);
    remaining_size_ = 0;
  }

  std::optional<std::uint64_t> get_size() const noexcept override { return remaining_size_; }

 private:
  const std::shared_ptr<const Descriptor> file_;
  std::uint64_t offset_;
  std::uint64_t remaining_size_;
};

}  // namespace

std::shared_ptr<BodySource> create_file_source(std::shared_ptr<const Descriptor> file,
                                               std::uint64_t offset, std::uint64_t count) {
  return std::make_shared<FileSource>(std::move(file), offset, count);
}

Task<BufferSlice> read_file_block(int file, std::uint64_t offset, std::uint64_t max_count) {
  constexpr std::uint64_t kFileBlockBytes = 64 * 1024;
  const std::size_t size = std::min(max_count, kFileBlockBytes);
  const SharedBuffer buffer(size);
  const std::size_t count = co_await run_blocking([file, offset, size, data = buffer.data()] {
    for (;;) {
      const ssize_t result = ::pread(file, data, size, static_cast<off_t>(offset));
      if (result >= 0) return static_cast<std::size_t>(result);
      if (errno != EINTR) throw_errno("read the file of an HTTP body");
    }
  });
  if (count == 0) {
    throw std::system_error(Errc::unexpected_eof,
                            std::format("read the file of an HTTP body at offset {}", offset));
  }
  co_return buffer.slice(0, count);
}

}  // namespace evco::http::detail
