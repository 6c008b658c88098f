#include <evco/bench/common/work.h>
#include <evco/bench/load/request_sequence.h>

#include <cstddef>
#include <cstdint>
#include <format>
#include <random>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

constexpr unsigned kVariantCount = 13;

std::string generate_random_lines(std::size_t size, std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_int_distribution<int> letter('a', 'z');
  std::string text(size * count, '\n');
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((i + 1) % size != 0) text[i] = static_cast<char>(letter(random));
  }
  return text;
}

}  // namespace

RequestSequence make_echo_requests(std::size_t size, std::size_t count) {
  if (size > kMaxRequestBytes / count) {
    throw std::invalid_argument(std::format("--size ({}) times --lines ({}) must not exceed {}",
                                            size, count, kMaxRequestBytes));
  }
  RequestSequence requests;
  for (unsigned variant = 0; variant < kVariantCount; ++variant) {
    const std::string text = generate_random_lines(size, count, variant);
    requests.push_back(
        {.request = text, .reply = text, .message_count = static_cast<std::int64_t>(count)});
  }
  return requests;
}

Exchange make_work_exchange(unsigned microseconds) {
  const std::string request = std::to_string(microseconds) + '\n';
  return {.request = request, .reply = compute_work_reply(request)};
}

}  // namespace bench
