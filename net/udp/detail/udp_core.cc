#include <evco/net/udp/detail/udp_core.h>

#include <algorithm>
#include <format>
#include <mutex>
#include <new>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace evco::detail {

UdpCore::UdpCore(std::unique_ptr<DatagramTransport> transport, Address peer)
    : BoundSocket(std::move(transport)), peer_address_(std::move(peer)) {}

std::size_t UdpCore::receive_or_park(UdpReceiveOperation& operation) {
  if (receiver_ != nullptr) {
    throw std::logic_error("UdpSocket::receive: another receive is waiting on this socket");
  }
  last_batch_.reset();
  if (const std::size_t count = try_deliver(operation)) return count;
  receiver_ = &operation;
  update_interest(/*read=*/true);
  return 0;
}

std::size_t UdpCore::try_deliver(UdpReceiveOperation& operation) {
  const std::lock_guard guard(transport_lock_);
  if (!transport_) throw_receive_error(Errc::closed);
  if (input_begin_ == input_end_ && !is_drained_) refill_input();
  if (input_begin_ == input_end_) return 0;
  const std::size_t count =
      operation.take_datagrams(std::span(input_).first(input_end_).subspan(input_begin_));
  input_begin_ += count;
  return count;
}

void UdpCore::refill_input() {
  // One combinator can hold results from before and after a refill. The second half of `input_`
  // lets `restore` take those back without allocating.
  if (input_.size() < 2 * batch_size_) input_.resize(2 * batch_size_);
  const auto [count, error] =
      static_cast<DatagramTransport&>(*transport_).receive(std::span(input_).first(batch_size_));
  if (error && error != std::errc::operation_would_block) throw_receive_error(error);
  input_begin_ = 0;
  input_end_ = count;
  is_drained_ = count < batch_size_;
  if (!is_drained_) batch_size_ = std::min(2 * batch_size_, DatagramTransport::kMaxBatchSize);
  std::size_t byte_count = 0;
  for (const Datagram& datagram : std::span(input_).first(count))
    byte_count += datagram.data.size();
  get_owner_loop().counters().bytes_received.add(byte_count);
}

void UdpCore::restore(std::span<Datagram> datagrams) noexcept {
  try {
    const std::lock_guard guard(transport_lock_);
    if (input_begin_ < datagrams.size()) {
      const std::size_t shift = datagrams.size() - input_begin_;
      if (input_.size() < input_end_ + shift) input_.resize(input_end_ + shift);
      std::shift_right(input_.data() + input_begin_, input_.data() + input_end_ + shift, shift);
      input_begin_ += shift;
      input_end_ += shift;
    }
    input_begin_ -= datagrams.size();
    std::ranges::move(datagrams, input_.data() + input_begin_);
  } catch (const std::bad_alloc&) {
    // The datagrams are dropped, as the kernel drops them when it is out of memory.
    if (const auto owner = get_running_owner()) owner->report_error(std::current_exception());
  }
  notify_ready();
}

DatagramResult UdpCore::send(std::span<const OutgoingDatagram> datagrams) {
  const std::lock_guard guard(transport_lock_);
  if (!transport_) {
    throw std::system_error(Errc::closed, std::format("send from {}", get_local_address()));
  }
  const DatagramResult result = static_cast<DatagramTransport&>(*transport_).send(datagrams);
  std::size_t byte_count = 0;
  for (const auto& datagram : datagrams.first(result.count)) byte_count += datagram.data.size();
  get_owner_loop().counters().bytes_sent.add(byte_count);
  return result;
}

void UdpCore::park_sender(SendDatagramsOperation& operation) noexcept {
  senders_.push_back(operation);
  update_interest(get_interest().read);
}

void UdpCore::update_interest(bool read) noexcept {
  set_interest({.read = read, .write = !senders_.empty()});
}

void UdpCore::resume_receiver() noexcept {
  is_drained_ = false;
  if (receiver_ == nullptr) return;
  try {
    if (try_deliver(*receiver_) == 0) return;
  } catch (...) {
    receiver_->fail(std::current_exception());
  }
  std::exchange(receiver_, nullptr)->wake();
}

void UdpCore::restart_senders() noexcept {
  while (!senders_.empty()) senders_.pop_front().restart();
}

void UdpCore::throw_receive_error(std::error_code error) const {
  throw std::system_error(error, peer_address_.is_ip()
                                     ? std::format("receive from {}", peer_address_)
                                     : std::format("receive on {}", get_local_address()));
}

void UdpCore::on_ready(IoEvents events) noexcept {
  // Read interest stays on between receives, until an event arrives while there is no receiver.
  const bool read = events.read ? receiver_ != nullptr : get_interest().read;
  if (events.read) resume_receiver();
  if (events.write) restart_senders();
  update_interest(read);
}

void UdpCore::retry_waiters() noexcept {
  resume_receiver();
  restart_senders();
}

}  // namespace evco::detail
