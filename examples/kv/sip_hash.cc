#include <evco/examples/kv/sip_hash.h>

#include <bit>
#include <cstring>
#include <random>

namespace kv {
namespace {

static_assert(std::endian::native == std::endian::little);

struct State {
  std::uint64_t v0, v1, v2, v3;

  void round() noexcept {
    v0 += v1;
    v2 += v3;
    v1 = std::rotl(v1, 13) ^ v0;
    v3 = std::rotl(v3, 16) ^ v2;
    v0 = std::rotl(v0, 32) + v3;
    v2 += v1;
    v1 = std::rotl(v1, 17) ^ v2;
    v3 = std::rotl(v3, 21) ^ v0;
    v2 = std::rotl(v2, 32);
  }

  void absorb(std::uint64_t word) noexcept {
    v3 ^= word;
    round();
    v0 ^= word;
  }
};

}  // namespace

HashSecret generate_hash_secret() {
  std::random_device source;
  std::uniform_int_distribution<std::uint64_t> distribution;
  return {distribution(source), distribution(source)};
}

std::uint64_t sip_hash(const HashSecret& secret, std::string_view text) noexcept {
  State state{secret[0] ^ 0x736f6d6570736575, secret[1] ^ 0x646f72616e646f6d,
              secret[0] ^ 0x6c7967656e657261, secret[1] ^ 0x7465646279746573};
  std::uint64_t final_word = std::uint64_t{text.size()} << 56;
  for (std::uint64_t word = 0; text.size() >= sizeof(word); text.remove_prefix(sizeof(word))) {
    std::memcpy(&word, text.data(), sizeof(word));
    state.absorb(word);
  }
  for (std::size_t index = 0; index < text.size(); ++index) {
    final_word |= std::uint64_t{static_cast<unsigned char>(text[index])} << (8 * index);
  }
  state.absorb(final_word);
  state.v2 ^= 0xff;
  for (int count = 0; count < 3; ++count) state.round();
  return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}

}  // namespace kv
