#include <evco/net/http/middleware/detail/gzip_body.h>
#include <evco/runtime/schedule.h>
#include <zlib.h>

#include <array>
#include <new>
#include <string>
#include <string_view>
#include <utility>

namespace evco::http::detail {
namespace {

/// How much is compressed in one loop iteration.
constexpr std::size_t kGzipBlockBytes = 32 * 1024;
/// RFC 1952, section 2.3: deflate, with no flags, no time and an unknown operating system.
constexpr std::string_view kGzipHeader("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);

/// The trailer of a gzip member.
class GzipChecksum {
 public:
  void add_bytes(std::string_view bytes) noexcept {
    crc_ = ::crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    size_ += bytes.size();
  }

  void append_to(std::string& output) const {
    for (const std::uint64_t value : {crc_, size_}) {
      for (int shift = 0; shift < 32; shift += 8) output += static_cast<char>(value >> shift);
    }
  }

 private:
  std::uint64_t crc_ = 0;
  std::uint64_t size_ = 0;
};

/// A raw deflate stream.
class GzipDeflater {
 public:
  explicit GzipDeflater(int level) {
    constexpr int kDefaultMemoryLevel = 8;
    if (deflateInit2(&stream_, level, Z_DEFLATED, -MAX_WBITS, kDefaultMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipDeflater(const GzipDeflater&) = delete;
  ~GzipDeflater() { ::deflateEnd(&stream_); }

  /// `input` has at most `kGzipBlockBytes`.
  void compress_block(std::string_view input, int flush_mode, std::string& output) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    std::array<char, 16 * 1024> buffer;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream_.avail_out = static_cast<uInt>(buffer.size());
      ::deflate(&stream_, flush_mode);  // It can fail only for an invalid `stream_`.
      output.append(buffer.data(), buffer.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

  void discard_history() noexcept { ::deflateReset(&stream_); }

 private:
  z_stream stream_{};
};

/// Protocol: each write becomes one write of whole deflate blocks to the destination. If that is
/// cancelled, the history is discarded and the checksum is unchanged, so no later block refers to
/// the unsent bytes. zlib's own gzip wrapper could not undo a write.
class GzipWriter final : public BodyWriter {
 public:
  GzipWriter(BodyWriter& destination, std::optional<std::uint64_t> declared_size, int level)
      : BodyWriter(declared_size), destination_(destination), deflater_(level) {}

  Task<> write_body(Body& body) {
    co_await destination_.write(kGzipHeader);
    co_await body.write_to(*this);
    check_complete();
    std::string output;
    deflater_.compress_block({}, Z_FINISH, output);
    checksum_.append_to(output);
    co_await destination_.write(output);
    if (!trailers.empty()) destination_.trailers = trailers;
  }

  Task<> wait_for_drain() override { return destination_.wait_for_drain(); }

 private:
  Task<> send_bytes(std::string_view bytes) override {
    GzipChecksum checksum = checksum_;
    try {
      std::string output;
      while (!bytes.empty()) {
        const std::string_view block = bytes.substr(0, kGzipBlockBytes);
        bytes.remove_prefix(block.size());
        deflater_.compress_block(block, bytes.empty() ? Z_SYNC_FLUSH : Z_NO_FLUSH, output);
        checksum.add_bytes(block);
        unyielded_size_ += block.size();
        if (unyielded_size_ < kGzipBlockBytes) continue;
        unyielded_size_ = 0;
        co_await yield();
      }
      co_await destination_.write(output);
    } catch (...) {
      deflater_.discard_history();
      throw;
    }
    checksum_ = checksum;
  }

  BodyWriter& destination_;
  GzipDeflater deflater_;
  GzipChecksum checksum_;
  std::size_t unyielded_size_ = 0;
};

}  // namespace

Body compress_body(Body body, std::optional<std::uint64_t> declared_size, int level) {
  if (const BufferSlice* const bytes = body.get_bytes();
      bytes != nullptr && bytes->size() <= kGzipBlockBytes) {
    std::string output(kGzipHeader);
    GzipDeflater(level).compress_block(*bytes, Z_FINISH, output);
    GzipChecksum checksum;
    checksum.add_bytes(*bytes);
    checksum.append_to(output);
    return output;
  }
  return Body::from_producer(
      [body = std::move(body), declared_size, level](BodyWriter& destination) mutable -> Task<> {
        GzipWriter writer(destination, declared_size, level);
        co_await writer.write_body(body);
      });
}

}  // namespace evco::http::detail
