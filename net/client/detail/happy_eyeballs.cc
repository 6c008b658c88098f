#include <evco/net/address/detail/destination.h>
#include <evco/net/client/connect.h>
#include <evco/net/dns/detail/dns_lookup.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/task/result.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <format>
#include <string>
#include <utility>
#include <vector>

namespace evco::detail {
namespace {

constexpr std::chrono::milliseconds kConnectionAttemptDelay(250);
/// Bounds the descriptors that one call holds, whatever a DNS server returns.
constexpr std::size_t kMaxConnectionAttempts = 32;

/// Happy Eyeballs (RFC 8305). `run` schedules the attempts; the lookup and each attempt are its
/// children on the same loop, and set `state_changed_` when they have a result.
class HappyEyeballsConnector {
 public:
  HappyEyeballsConnector(Address local, Destination destination, SocketOptions options,
                         ResolveOptions resolve_options)
      : local_(std::move(local)),
        destination_(std::move(destination)),
        options_(options),
        resolve_options_(std::move(resolve_options)),
        is_lookup_done_(!destination_.literal_addresses.empty()) {
    set_pending_addresses(destination_.literal_addresses);
  }

  Task<> run(TaskGroup& group) {
    if (!is_lookup_done_) group.spawn(run_lookup());
    while (!stream_) {
      state_changed_.reset();
      // The family that resolves first leaves half of the attempts for the other.
      const std::size_t max_attempt_count = kMaxConnectionAttempts / (is_lookup_done_ ? 1 : 2);
      if (attempts_.size() == max_attempt_count || pending_addresses_.empty()) {
        if (running_count_ == 0 && is_lookup_done_) break;
        co_await state_changed_.wait();
      } else if (Clock::now() < next_attempt_time_) {
        co_await try_with_timeout(next_attempt_time_ - Clock::now(), state_changed_.wait());
      } else {
        attempts_.push_back({.address = take_next_address()});
        ++running_count_;
        next_attempt_time_ = Clock::now() + kConnectionAttemptDelay;
        group.spawn(run_attempt(attempts_.size() - 1));
      }
    }
    group.cancel();
  }

  Stream take_result() {
    if (stream_) return std::move(stream_);
    if (!attempts_.empty()) throw_attempt_errors();
    if (lookup_error_) std::rethrow_exception(lookup_error_);
    throw std::system_error(
        ResolveErrc::not_found,
        std::format("resolve {} in the address family of {}", destination_.name, local_));
  }

 private:
  struct Attempt {
    Address address;
    std::error_code error;
  };

  Task<> run_lookup() {
    const auto on_partial_result = [this](std::vector<Address> addresses) {
      if (addresses.front().family() == Address::Family::kIpv4 && !local_.is_ip()) {
        next_attempt_time_ = Clock::now() + kResolutionDelay;
      }
      set_pending_addresses(std::move(addresses));
    };
    auto addresses =
        co_await as_result(look_up_host(destination_, resolve_options_, on_partial_result));
    lookup_error_ = addresses.exception();
    is_lookup_done_ = true;
    if (attempts_.empty()) next_attempt_time_ = {};
    if (addresses) set_pending_addresses(std::move(*addresses));
    state_changed_.set();
  }

  void set_pending_addresses(std::vector<Address> addresses) {
    std::erase_if(addresses, [this](const Address& address) {
      return (local_.is_ip() && address.family() != local_.family()) ||
             std::ranges::contains(attempts_, address, &Attempt::address);
    });
    pending_addresses_ = std::move(addresses);
    state_changed_.set();
  }

  /// Prefers the other family than that of the previous attempt.
  Address take_next_address() {
    auto next = std::ranges::find_if(pending_addresses_, [this](const Address& address) {
      return attempts_.empty() || address.family() != attempts_.back().address.family();
    });
    if (next == pending_addresses_.end()) next = pending_addresses_.begin();
    Address address = *next;
    std::erase(pending_addresses_, address);
    return address;
  }

  Task<> run_attempt(std::size_t index) {
    Result<Stream> stream =
        co_await as_result(connect_from(local_, attempts_[index].address, options_));
    --running_count_;
    if (!stream) {
      // An exception with no error code, such as std::bad_alloc, is not about this address.
      if (stream.error() == Errc::exception) std::rethrow_exception(stream.exception());
      attempts_[index].error = stream.error();
      next_attempt_time_ = {};
    } else if (!stream_) {
      stream_ = std::move(*stream);
    }
    state_changed_.set();
  }

  /// False for the errors that only mean that this machine lacks the address family.
  static bool is_specific_error(const Attempt& attempt) {
    return attempt.error != std::errc::network_unreachable &&
           attempt.error != std::errc::address_not_available &&
           attempt.error != std::errc::address_family_not_supported;
  }

  [[noreturn]] void throw_attempt_errors() const {
    auto primary = std::ranges::find_if(attempts_, is_specific_error);
    if (primary == attempts_.end()) primary = attempts_.begin();
    std::string message = std::format("connect to {}:{} at ", destination_.name, destination_.port);
    for (const Attempt& attempt : attempts_) {
      if (&attempt == &*primary) continue;
      message += std::format("{} ({}), ", attempt.address, attempt.error.message());
    }
    message += primary->address.to_string();
    if (primary->error == std::errc::timed_out) throw TimedOut(message);
    throw std::system_error(primary->error, message);
  }

  const Address local_;
  const Destination destination_;
  const SocketOptions options_;
  const ResolveOptions resolve_options_;
  bool is_lookup_done_;
  std::exception_ptr lookup_error_;
  std::vector<Address> pending_addresses_;
  std::vector<Attempt> attempts_;
  std::size_t running_count_ = 0;
  Clock::time_point next_attempt_time_;
  Event state_changed_;
  Stream stream_;
};

}  // namespace

Task<Stream> connect_to_host(Address local, std::string host_and_port, SocketOptions options,
                             ResolveOptions resolve_options) {
  Destination destination = Destination::parse(host_and_port);
  if (destination.name.empty()) {
    co_return co_await connect_from(local, destination.literal_addresses.front(), options);
  }
  HappyEyeballsConnector connector(std::move(local), std::move(destination), options,
                                   std::move(resolve_options));
  co_await with_task_group([&connector](TaskGroup& group) { return connector.run(group); });
  co_return connector.take_result();
}

}  // namespace evco::detail
