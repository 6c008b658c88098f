// Any text is rejected with a short, printable message, or parses to an address that round-trips
// through `to_string` and through `sockaddr`.

#include <evco/net/address/address.h>
#include <evco/net/address/detail/native_address.h>
#include <evco/tests/fuzz/require.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using evco::Address;

std::optional<Address> try_parse(std::string_view text) {
  try {
    return Address::parse(text);
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    require(message.size() < 300, "a message is short");
    require(std::ranges::none_of(message, [](unsigned char c) { return c < ' '; }),
            "a message has no control character");
    return std::nullopt;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::optional<Address> address = try_parse(text);
  require(try_parse(" " + std::string(text) + "\r\n") == address,
          "surrounding whitespace is ignored");
  if (!address) return 0;

  require(try_parse(address->to_string()) == address, "to_string round-trips through parse");
  if (address->is_ip()) {
    require(Address(address->host(), address->port()) == address, "host and port round-trip");
    require(evco::split_host_and_port(text).port == address->port(),
            "split_host_and_port returns the same port");
  }
  // An IPv4-mapped address is converted to IPv4.
  const Address native = evco::detail::NativeAddress(*address).to_address();
  require(native == address || address->host().starts_with("::ffff:" + native.host()),
          "sockaddr round-trips");
  return 0;
}
