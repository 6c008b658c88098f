#pragma once

#include <evco/net/socket/datagram.h>
#include <evco/net/socket/detail/loop_bound_operation.h>
#include <evco/runtime/base/intrusive_list.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace evco::detail {

class UdpCore;

class UdpReceiveOperation : public LoopBoundOperation {
 public:
  static constexpr const char* kWaitsFor = "a datagram";

 protected:
  using LoopBoundOperation::LoopBoundOperation;
  UdpReceiveOperation(UdpReceiveOperation&&) = default;
  ~UdpReceiveOperation() = default;

  /// Moves a prefix of the non-empty `datagrams` into the result, and returns its size.
  virtual std::size_t take_datagrams(std::span<Datagram> datagrams) = 0;

 private:
  friend class UdpCore;

  Started start_on_owner() final;
  bool withdraw() noexcept final;
};

class [[nodiscard]] ReceiveDatagramOperation final : public UdpReceiveOperation {
 public:
  explicit ReceiveDatagramOperation(std::shared_ptr<LoopBound> socket) noexcept
      : UdpReceiveOperation(std::move(socket)) {}

  Datagram result() noexcept { return std::move(datagram_); }

  /// Instead of `result`: returns the datagram to the front of the socket's queue.
  void restore_result() noexcept;

 private:
  std::size_t take_datagrams(std::span<Datagram> datagrams) override;

  Datagram datagram_;
};

class [[nodiscard]] ReceiveBatchOperation final : public UdpReceiveOperation {
 public:
  explicit ReceiveBatchOperation(std::shared_ptr<LoopBound> socket) noexcept
      : UdpReceiveOperation(std::move(socket)) {}

  DatagramBatch result() noexcept { return std::move(batch_); }

  /// Instead of `result`: returns the datagrams to the front of the socket's queue.
  void restore_result() noexcept;

 private:
  std::size_t take_datagrams(std::span<Datagram> datagrams) override;

  DatagramBatch batch_;
};

/// What a send does with a datagram whose peer is unreachable.
enum class UndeliverablePolicy : bool { kThrow, kDrop };

/// It borrows the caller's data. A move into a combinator (`to_operation`) is part of the caller's
/// expression, and keeps borrowing. Any other move, such as into `spawn`, copies the data.
class [[nodiscard]] SendDatagramsOperation final : public LoopBoundOperation, public ListNode {
 public:
  static constexpr const char* kWaitsFor = "buffer space for a datagram";

  SendDatagramsOperation(std::shared_ptr<LoopBound> socket, std::string_view data, Address peer,
                         Address local, UndeliverablePolicy policy) noexcept
      : LoopBoundOperation(std::move(socket)),
        data_(data),
        peer_(std::move(peer)),
        local_(std::move(local)),
        is_batch_(false),
        policy_(policy) {}
  SendDatagramsOperation(std::shared_ptr<LoopBound> socket, std::span<const Datagram> batch,
                         UndeliverablePolicy policy) noexcept
      : LoopBoundOperation(std::move(socket)), batch_(batch), is_batch_(true), policy_(policy) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  SendDatagramsOperation(SendDatagramsOperation&& other);

  std::size_t result() const noexcept { return sent_count_; }

 private:
  struct KeepBorrowing {};

  SendDatagramsOperation(KeepBorrowing tag, SendDatagramsOperation& other) noexcept;
  friend SendDatagramsOperation to_operation(SendDatagramsOperation&& operation) noexcept {
    return {KeepBorrowing(), operation};
  }

  Started start_on_owner() override;
  bool withdraw() noexcept override;

  std::string_view data_;
  Address peer_;
  Address local_;
  std::span<const Datagram> batch_;
  std::vector<Datagram> copies_;  // What `data_` or `batch_` refers to, once copied.
  bool is_batch_;
  UndeliverablePolicy policy_;
  std::size_t next_index_ = 0;
  std::size_t sent_count_ = 0;
};

}  // namespace evco::detail
