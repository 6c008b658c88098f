#include <evco/net/http/websocket/detail/utf8.h>

#include <array>
#include <cstddef>
#include <cstring>

namespace evco::http::detail {
namespace {

// A shift-based DFA. A state is a bit offset, at which a byte's table entry holds the next state.
enum class Utf8State : std::uint8_t {
  kBoundary = 0,
  kInvalid = 6,
  kNeedsOne = 12,
  kNeedsTwo = 18,
  kNeedsThree = 24,
  kAfterE0 = 30,
  kAfterEd = 36,
  kAfterF0 = 42,
  kAfterF4 = 48,
};
constexpr unsigned kUtf8StateBits = 6;
constexpr std::uint64_t kUtf8StateMask = 63;

constexpr Utf8State get_next_utf8_state(Utf8State state, unsigned byte) noexcept {
  using enum Utf8State;
  const auto require_range = [byte](unsigned low, unsigned high, Utf8State next) {
    return byte >= low && byte <= high ? next : kInvalid;
  };
  switch (state) {
    case kBoundary:
      if (byte < 0x80) return kBoundary;
      if (byte < 0xe0) return require_range(0xc2, 0xdf, kNeedsOne);
      if (byte == 0xe0) return kAfterE0;
      if (byte == 0xed) return kAfterEd;
      if (byte < 0xf0) return kNeedsTwo;
      if (byte == 0xf0) return kAfterF0;
      if (byte == 0xf4) return kAfterF4;
      return require_range(0xf1, 0xf3, kNeedsThree);
    case kNeedsOne:
      return require_range(0x80, 0xbf, kBoundary);
    case kNeedsTwo:
      return require_range(0x80, 0xbf, kNeedsOne);
    case kNeedsThree:
      return require_range(0x80, 0xbf, kNeedsTwo);
    case kAfterE0:
      return require_range(0xa0, 0xbf, kNeedsOne);  // Not overlong.
    case kAfterEd:
      return require_range(0x80, 0x9f, kNeedsOne);  // Not a surrogate.
    case kAfterF0:
      return require_range(0x90, 0xbf, kNeedsTwo);  // Not overlong.
    case kAfterF4:
      return require_range(0x80, 0x8f, kNeedsTwo);  // At most U+10FFFF.
    case kInvalid:
      break;
  }
  return kInvalid;
}

constexpr auto kUtf8Transitions = [] {
  std::array<std::uint64_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned state = 0; state <= static_cast<unsigned>(Utf8State::kAfterF4);
         state += kUtf8StateBits) {
      const Utf8State next = get_next_utf8_state(static_cast<Utf8State>(state), byte);
      table[byte] |= static_cast<std::uint64_t>(next) << state;
    }
  }
  return table;
}();

std::uint64_t advance_utf8_state(std::uint64_t state, std::string_view bytes) noexcept {
  for (const char byte : bytes)
    state = kUtf8Transitions[static_cast<unsigned char>(byte)] >> (state & kUtf8StateMask);
  return state & kUtf8StateMask;
}

}  // namespace

bool Utf8Validator::validate(std::string_view bytes) noexcept {
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  constexpr std::size_t kBlockBytes = 32;
  const auto load_word = [&bytes](std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + offset, sizeof(word));
    return word;
  };
  std::uint64_t state = state_;
  for (; bytes.size() >= kBlockBytes; bytes.remove_prefix(kBlockBytes)) {
    const std::uint64_t bits = load_word(0) | load_word(8) | load_word(16) | load_word(24);
    if (((bits & kHighBits) | state) != 0)
      state = advance_utf8_state(state, {bytes.data(), kBlockBytes});
  }
  state_ = static_cast<std::uint8_t>(advance_utf8_state(state, bytes));
  return static_cast<Utf8State>(state_) != Utf8State::kInvalid;
}

}  // namespace evco::http::detail
