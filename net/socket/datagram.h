#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/buffer_slice.h>

#include <memory>
#include <span>
#include <utility>

namespace evco {

/// A received datagram, or one to send. It owns its bytes, and copies share them.
struct Datagram {
  /// The payload.
  BufferSlice data{};

  /// The source of a received datagram, or the destination of one to send. A connected socket
  /// needs none to send.
  Address peer{};

  /// The local address that it was sent to, or is sent from. If empty, the kernel selects one.
  Address local{};

  /// Whether it was longer than `UdpOptions::max_datagram`, so that `data` is only a prefix.
  bool truncated = false;
};

/// A span of datagrams that keeps them alive. Copies share the datagrams.
class DatagramBatch : public std::span<Datagram> {
 public:
  DatagramBatch() = default;
  /// `owner` keeps `datagrams` alive.
  DatagramBatch(std::span<Datagram> datagrams, std::shared_ptr<void> owner) noexcept
      : std::span<Datagram>(datagrams), owner_(std::move(owner)) {}

  DatagramBatch(const DatagramBatch&) = default;
  DatagramBatch(DatagramBatch&& other) noexcept
      : DatagramBatch(std::exchange<std::span<Datagram>>(other, {}), std::move(other.owner_)) {}
  DatagramBatch& operator=(DatagramBatch other) noexcept {
    std::swap<std::span<Datagram>>(*this, other);
    owner_.swap(other.owner_);
    return *this;
  }
  ~DatagramBatch() = default;

 private:
  std::shared_ptr<void> owner_;
};

}  // namespace evco
