#pragma once

#include <evco/net/stream/detail/stream_operation.h>

#include <cstddef>

namespace evco::detail {

class [[nodiscard]] WaitWritableOperation final : public ConditionOperation {
 public:
  static constexpr const char* kWaitsFor = "a stream's peer to read";

  WaitWritableOperation(StreamCore& core, std::size_t low_watermark) noexcept
      : ConditionOperation(core), low_watermark_(low_watermark) {}

  void restore_result() const noexcept {}

 private:
  bool check_condition() override;

  std::size_t low_watermark_;
};

class [[nodiscard]] WaitForDisconnectOperation final : public ConditionOperation {
 public:
  static constexpr const char* kWaitsFor = "a stream's peer to disconnect";

  /// If `includes_eof`, the end of the input completes it. Otherwise only a failure does.
  WaitForDisconnectOperation(StreamCore& core, bool includes_eof) noexcept
      : ConditionOperation(core), includes_eof_(includes_eof) {}

  void restore_result() const noexcept {}

 private:
  bool check_condition() override;

  bool includes_eof_;
};

/// Starts the close, which continues by itself, and waits in order to report a failure.
class [[nodiscard]] CloseOperation final : public ConditionOperation {
 public:
  static constexpr const char* kWaitsFor = "a stream's peer to read";
  static constexpr bool kStartsWhenCancelled = true;

  explicit CloseOperation(StreamCore& core) noexcept : ConditionOperation(core) {}

 private:
  bool check_condition() override;

  bool has_started_ = false;
};

}  // namespace evco::detail
