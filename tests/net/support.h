#pragma once

#include <evco/net/address/address.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/task/task.h>
#include <sys/resource.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Awaits `op` and evaluates to its error code, which is empty on success.
#define CO_ERROR_OF(op) (co_await ::evco::as_result(op)).error()

namespace evco::test {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
/// Exceeds the buffers of a connection whose peer does not read.
inline constexpr std::size_t kSocketOverflowSize = 4 * kMiB;

/// Returns a range of 8 MiB of fixed pseudo-random bytes.
std::string_view get_test_payload(std::size_t size, std::size_t offset = 0);

/// Returns the client's and the server's stream of a connection to a listener on `address`.
Task<std::pair<Stream, Stream>> connect_pair(Address address = "127.0.0.1:0");

/// Returns an address in Linux's abstract namespace that no other test or process uses.
Address make_unique_unix_address();

/// Connects without a loop. The listener's backlog must not be full.
Descriptor connect_blocking(const Address& address);

/// Reads to the end of the stream.
Task<std::string> read_all(Stream& stream);

/// Reads as many bytes as `expected` has, and fails the test unless they are those.
Task<> expect_bytes(Stream& stream, std::string_view expected);

/// Writes `bytes` and then shuts down the output.
Task<> write_and_shutdown(Stream& stream, std::string_view bytes);

/// Discards input until a read fails. Returns false if the stream ends cleanly instead.
Task<bool> read_until_error(Stream& stream);

/// Polls `condition` every millisecond until it returns true.
Task<> async_wait_until(std::function<bool()> condition);

/// Returns a loop of the current runtime.
Loop& get_loop(std::size_t index);

/// Returns the descriptor of an anonymous file.
Descriptor create_temporary_file(std::string_view contents);

std::ptrdiff_t count_open_descriptors();

/// Leaves the process `free_count` descriptors to open, until it is destroyed.
class ScopedDescriptorLimit {
 public:
  explicit ScopedDescriptorLimit(std::size_t free_count = 0);
  ScopedDescriptorLimit(const ScopedDescriptorLimit&) = delete;
  ~ScopedDescriptorLimit();

 private:
  rlimit previous_limit_{};
  std::vector<Descriptor> descriptors_;
};

/// Whether this machine has the address ::1.
bool has_ipv6();

/// Returns the number in the environment variable `name`, or `default_value` if that is not set.
std::uint64_t get_number_from_environment(const char* name, std::uint64_t default_value);

}  // namespace evco::test
