#include <evco/net/stream/detail/read_operations.h>
#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/write_operations.h>

#include <format>
#include <new>
#include <system_error>

namespace evco::detail {

// NOLINTNEXTLINE(performance-noexcept-move-constructor)
WritePartsOperation::WritePartsOperation(WritePartsOperation&& other)
    : WritePartsOperation(Borrow(), other) {
  if (copy_) return;
  const PartCursor parts(other.get_borrowed_parts());
  copy_.reset(new Copy);
  copy_->bytes.resize_and_overwrite(parts.size(), [&parts](char* bytes, std::size_t /*size*/) {
    parts.copy_to(bytes);
    return parts.size();
  });
  copy_->view = copy_->bytes;
}

void WritePartsOperation::CopyDeleter::operator()(Copy* copy) const noexcept { delete copy; }

std::span<const std::string_view> WritePartsOperation::get_parts() noexcept {
  if (copy_) [[unlikely]]
    return {&copy_->view, 1};
  return get_borrowed_parts();
}

bool WritePartsOperation::try_buffer(const Loop& current_loop,
                                     std::span<const std::string_view> borrowed_parts) {
  return !copy_ && core_.can_buffer_output(current_loop) &&
         core_.try_buffer_output(PartCursor(borrowed_parts));
}

bool WritePartsOperation::advance() {
  PartCursor parts(get_parts());
  parts.advance(sent_size_);
  if (core_.try_buffer_output(parts)) return true;

  const std::size_t sent_size = core_.send(parts);
  consume_io_budget(sent_size);
  sent_size_ += sent_size;
  if (parts.size() == 0) return true;
  if (!core_.has_output_capacity(parts.size())) return false;
  core_.append_output(parts);
  return true;
}

bool WritePartsOperation::try_buffer_remainder() noexcept {
  PartCursor parts(get_parts());
  parts.advance(sent_size_);
  if (!core_.has_output_capacity(parts.size())) return false;
  try {
    core_.append_output(parts);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

WriteFrameOperation::WriteFrameOperation(StreamCore& core, std::string_view payload,
                                         FrameFormat format)
    : WritePartsOperation(core), prefix_size_(format.prefix_bytes), parts_{{{}, payload}} {
  check_frame_format(format);
  std::uint64_t length = payload.size();
  for (std::size_t index = prefix_size_; index-- > 0; length >>= 8) {
    prefix_[index] = static_cast<char>(length);
  }
  if (length == 0 && payload.size() <= format.max_bytes) return;
  throw std::system_error(
      Errc::frame_too_long,
      std::format("write to {}: payload size ({}) exceeds max_bytes ({}) or prefix_bytes ({})",
                  core.get_name(), payload.size(), format.max_bytes, format.prefix_bytes));
}

std::span<const std::string_view> WriteFrameOperation::get_borrowed_parts() noexcept {
  parts_[0] = {prefix_.data(), prefix_size_};
  return parts_;
}

bool FlushOperation::advance() { return core_.flush(); }

bool ShutdownWriteOperation::advance() { return core_.shut_down_output(); }

}  // namespace evco::detail
