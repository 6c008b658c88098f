#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kv {

using HashSecret = std::array<std::uint64_t, 2>;

HashSecret generate_hash_secret();

/// SipHash-1-3. A client that does not know the secret cannot choose keys that collide, as it can
/// with `std::hash`, and so cannot make lookups take linear time.
std::uint64_t sip_hash(const HashSecret& secret, std::string_view text) noexcept;

}  // namespace kv
