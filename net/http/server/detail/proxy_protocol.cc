#include <arpa/inet.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/server/detail/proxy_protocol.h>
#include <evco/runtime/base/parse_integer.h>

#include <array>
#include <cstdint>
#include <format>
#include <stdexcept>
#include <string>

namespace evco::http::detail {
namespace {

constexpr std::string_view kProxyTextSignature = "PROXY ";
constexpr std::string_view kProxyBinarySignature("\r\n\r\n\0\r\nQUIT\n", 12);

void require_valid_proxy_header(bool condition, std::string_view problem) {
  if (!condition) throw std::runtime_error(std::format("the PROXY protocol header {}", problem));
}

std::uint16_t read_big_endian_16(std::string_view bytes) noexcept {
  return static_cast<std::uint16_t>(static_cast<unsigned char>(bytes[0]) << 8 |
                                    static_cast<unsigned char>(bytes[1]));
}

Address create_proxied_address(int family, const char* bytes, std::uint16_t port) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  return {::inet_ntop(family, bytes, host.data(), host.size()), port};
}

Address parse_proxied_address(int family, std::string_view host, std::string_view port_text) {
  std::array<char, sizeof(in6_addr)> bytes{};
  const std::optional<std::uint16_t> port = parse_integer<std::uint16_t>(port_text);
  require_valid_proxy_header(
      port && ::inet_pton(family, std::string(host).c_str(), bytes.data()) == 1,
      "has a malformed address");
  return create_proxied_address(family, bytes.data(), port.value_or(0));
}

std::optional<ProxyHeader> parse_text_proxy_header(std::string_view input) {
  constexpr std::size_t kMaxTextBytes = 107;
  input = input.substr(0, kMaxTextBytes);
  const std::size_t line_size = input.find("\r\n");
  if (line_size == std::string_view::npos) {
    require_valid_proxy_header(input.size() < kMaxTextBytes, "exceeds 107 bytes");
    return std::nullopt;
  }
  std::string_view line = input.substr(0, line_size).substr(kProxyTextSignature.size());
  require_valid_proxy_header(find_control(line) == line.size(), "has a control character");
  const std::string_view protocol = pop_element(line, ' ');
  if (protocol == "UNKNOWN") return ProxyHeader{.size = line_size + 2};
  require_valid_proxy_header(protocol == "TCP4" || protocol == "TCP6", "has an unknown protocol");
  const int family = protocol == "TCP4" ? AF_INET : AF_INET6;
  const std::string_view source_host = pop_element(line, ' ');
  const std::string_view destination_host = pop_element(line, ' ');
  const Address source = parse_proxied_address(family, source_host, pop_element(line, ' '));
  const Address destination = parse_proxied_address(family, destination_host, line);
  return ProxyHeader{line_size + 2, source, destination};
}

std::optional<ProxyHeader> parse_binary_proxy_header(std::string_view input) {
  constexpr std::size_t kFixedBytes = 16;
  constexpr char kLocalCommand = 0x20;
  constexpr char kProxyCommand = 0x21;
  if (input.size() < kFixedBytes) return std::nullopt;
  const char command = input[12];
  const int family_code = static_cast<unsigned char>(input[13]) >> 4;  // None, IPv4, IPv6 or Unix.
  const int transport_code = input[13] & 0xf;                          // None, stream or datagram.
  require_valid_proxy_header(command == kLocalCommand || command == kProxyCommand,
                             "has an unknown version or command");
  require_valid_proxy_header(command == kLocalCommand || (family_code <= 3 && transport_code <= 2),
                             "has an unknown protocol");
  const std::size_t size = kFixedBytes + read_big_endian_16(input.substr(14));
  if (input.size() < size) return std::nullopt;
  if (command == kLocalCommand || transport_code == 0 || family_code == 0 || family_code == 3)
    return ProxyHeader{.size = size};

  const int family = family_code == 1 ? AF_INET : AF_INET6;
  const std::size_t host_size = family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
  require_valid_proxy_header(size >= kFixedBytes + 2 * host_size + 4,
                             "is too short for its addresses");
  const char* const hosts = input.data() + kFixedBytes;
  const std::string_view ports = input.substr(kFixedBytes + 2 * host_size);
  const Address source = create_proxied_address(family, hosts, read_big_endian_16(ports));
  const Address destination =
      create_proxied_address(family, hosts + host_size, read_big_endian_16(ports.substr(2)));
  return ProxyHeader{size, source, destination};
}

}  // namespace

std::optional<ProxyHeader> parse_proxy_header(std::string_view input) {
  if (input.starts_with(kProxyTextSignature)) return parse_text_proxy_header(input);
  if (input.starts_with(kProxyBinarySignature)) return parse_binary_proxy_header(input);
  require_valid_proxy_header(
      kProxyTextSignature.starts_with(input) || kProxyBinarySignature.starts_with(input),
      "is missing");
  return std::nullopt;
}

}  // namespace evco::http::detail
