#include <evco/net/udp/detail/udp_core.h>
#include <evco/net/udp/detail/udp_operations.h>
#include <evco/runtime/block_pool.h>

#include <algorithm>
#include <array>
#include <format>
#include <iterator>
#include <string>
#include <system_error>

namespace evco::detail {
namespace {

/// The cost of a datagram in its task's budget.
constexpr int kAwaitsPerDatagram = 4;

/// Whether `error` follows from the destination address. EINVAL is for port 0, and ENODEV for a
/// link-local address whose interface was removed.
bool is_undeliverable(const std::error_code& error) {
  using enum std::errc;
  constexpr std::array kErrors = {
      invalid_argument,      network_unreachable, host_unreachable,        network_down,
      address_not_available, permission_denied,   operation_not_permitted, connection_refused,
      no_such_device};
  return std::ranges::any_of(kErrors, [&error](std::errc code) { return error == code; });
}

DatagramResult send_batch(UdpCore& core, std::span<const Datagram> datagrams) {
  std::array<OutgoingDatagram, DatagramTransport::kMaxBatchSize> outgoing;
  const std::size_t count = std::min(datagrams.size(), outgoing.size());
  std::ranges::transform(datagrams.first(count), outgoing.begin(), [](const Datagram& datagram) {
    return OutgoingDatagram{datagram.data, &datagram.peer, &datagram.local};
  });
  return core.send(std::span(outgoing).first(count));
}

}  // namespace

Started UdpReceiveOperation::start_on_owner() {
  const std::size_t count = get_core<UdpCore>().receive_or_park(*this);
  consume_budget(kAwaitsPerDatagram * static_cast<int>(count));
  return count != 0 ? Started::kDone : Started::kWaiting;
}

bool UdpReceiveOperation::withdraw() noexcept {
  get_core<UdpCore>().withdraw_receiver();
  return true;
}

std::size_t ReceiveDatagramOperation::take_datagrams(std::span<Datagram> datagrams) {
  datagram_ = std::move(datagrams.front());
  return 1;
}

void ReceiveDatagramOperation::restore_result() noexcept {
  get_core<UdpCore>().restore({&datagram_, 1});
}

std::size_t ReceiveBatchOperation::take_datagrams(std::span<Datagram> datagrams) {
  const auto storage = std::allocate_shared<std::vector<Datagram, BlockAllocator<Datagram>>>(
      BlockAllocator<char>(), std::make_move_iterator(datagrams.begin()),
      std::make_move_iterator(datagrams.end()));
  batch_ = DatagramBatch(*storage, storage);
  get_core<UdpCore>().retain_until_next_receive(storage);
  return datagrams.size();
}

void ReceiveBatchOperation::restore_result() noexcept { get_core<UdpCore>().restore(batch_); }

SendDatagramsOperation::SendDatagramsOperation(KeepBorrowing /*tag*/,
                                               SendDatagramsOperation& other) noexcept
    : LoopBoundOperation(static_cast<LoopBoundOperation&&>(other)),
      data_(other.data_),
      peer_(std::move(other.peer_)),
      local_(std::move(other.local_)),
      batch_(other.batch_),
      copies_(std::move(other.copies_)),
      is_batch_(other.is_batch_),
      policy_(other.policy_) {}

// NOLINTNEXTLINE(performance-noexcept-move-constructor)
SendDatagramsOperation::SendDatagramsOperation(SendDatagramsOperation&& other)
    : SendDatagramsOperation(KeepBorrowing(), other) {
  if (!copies_.empty()) return;
  if (is_batch_) {
    copies_.assign(batch_.begin(), batch_.end());
    batch_ = copies_;
  } else {
    data_ = copies_.emplace_back(BufferSlice(data_)).data;
  }
}

Started SendDatagramsOperation::start_on_owner() {
  const std::size_t total_count = is_batch_ ? batch_.size() : 1;
  if (total_count == 0) return Started::kDone;
  auto& core = get_core<UdpCore>();
  const OutgoingDatagram single{data_, &peer_, &local_};
  const auto [count, error] =
      is_batch_ ? send_batch(core, batch_.subspan(next_index_)) : core.send({&single, 1});
  consume_budget(kAwaitsPerDatagram * static_cast<int>(count + 1));
  next_index_ += count;
  sent_count_ += count;
  if (error) {
    if (error == std::errc::operation_would_block) {
      core.park_sender(*this);
      return Started::kWaiting;
    }
    if (policy_ == UndeliverablePolicy::kThrow || !is_undeliverable(error)) {
      const std::string subject =
          is_batch_ ? std::format("datagram {} of {}", next_index_ + 1, total_count) : "a datagram";
      const Address& peer = is_batch_ ? batch_[next_index_].peer : peer_;
      throw std::system_error(error,
                              std::format("send {} to {}", subject,
                                          peer == Address() ? core.get_peer_address() : peer));
    }
    ++next_index_;
  }
  // Other tasks run between the system calls of a long batch.
  return next_index_ == total_count ? Started::kDone : start_on(loop());
}

bool SendDatagramsOperation::withdraw() noexcept {
  unlink();
  return true;
}

}  // namespace evco::detail
