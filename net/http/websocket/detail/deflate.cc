#include <evco/net/http/websocket/detail/deflate.h>

#include <zlib.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

namespace evco::http::detail {
namespace {

constexpr std::size_t kMinDeflatedMessageBytes = 128;
constexpr std::size_t kMaxZlibCallBytes = std::numeric_limits<uInt>::max();

void set_zlib_buffers(z_stream& stream, std::string_view input, std::span<char> output) noexcept {
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  stream.avail_in = static_cast<uInt>(std::min(input.size(), kMaxZlibCallBytes));
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(std::min(output.size(), kMaxZlibCallBytes));
}

struct MessageDeflater {
  explicit MessageDeflater(int window_bits) {
    constexpr int kMemoryLevel = 8;
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -window_bits, kMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  MessageDeflater(const MessageDeflater&) = delete;
  ~MessageDeflater() { deflateEnd(&stream); }

  z_stream stream{};
};

}  // namespace

std::optional<BufferSlice> try_deflate_message(std::string_view message, int window_bits) {
  // zlib cannot compress with the smallest window.
  if (window_bits <= kMinWindowBits || message.size() < kMinDeflatedMessageBytes ||
      message.size() > kMaxZlibCallBytes) {
    return std::nullopt;
  }
  thread_local std::array<std::unique_ptr<MessageDeflater>, kMaxWindowBits + 1> deflaters;
  std::unique_ptr<MessageDeflater>& deflater = deflaters[static_cast<std::size_t>(window_bits)];
  if (!deflater) deflater = std::make_unique<MessageDeflater>(window_bits);
  z_stream& stream = deflater->stream;
  const SharedBuffer output(message.size());
  deflateReset(&stream);
  set_zlib_buffers(stream, message, {output.data(), message.size()});
  if (deflate(&stream, Z_SYNC_FLUSH) != Z_OK || stream.avail_out == 0) return std::nullopt;
  return output.slice(0, message.size() - stream.avail_out - kDeflateTail.size());
}

struct MessageInflater::State {
  z_stream stream{};
};

MessageInflater::MessageInflater() : state_(std::make_unique<State>()) {
  if (inflateInit2(&state_->stream, -kMaxWindowBits) != Z_OK) throw std::bad_alloc();
}

MessageInflater::~MessageInflater() { inflateEnd(&state_->stream); }

std::size_t MessageInflater::inflate_some(std::string_view& input, std::span<char> output) {
  constexpr int kBlockBoundaryFlag = 128;
  z_stream& stream = state_->stream;
  set_zlib_buffers(stream, input, output);
  const uInt input_size = stream.avail_in;
  const uInt output_size = stream.avail_out;
  const int status = inflate(&stream, Z_SYNC_FLUSH);
  input.remove_prefix(input_size - stream.avail_in);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_STREAM_END) {
    // More blocks may follow a final one, and refer to the same window.
    inflateResetKeep(&stream);
    is_at_block_boundary_ = true;
  } else if (status == Z_OK) {
    is_at_block_boundary_ = (stream.data_type & kBlockBoundaryFlag) != 0;
  } else if (status != Z_BUF_ERROR) {
    is_corrupt_ = true;
  }
  return output_size - stream.avail_out;
}

}  // namespace evco::http::detail
