#include <evco/tests/support/test_data.h>

#include <random>
#include <string>

namespace evco::test {

std::string_view get_test_data(std::uint64_t offset, std::size_t max_size) {
  static const std::string kPeriod = [] {
    std::string bytes(1'048'573, '\0');
    std::minstd_rand random;
    for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
    return bytes;
  }();
  return std::string_view(kPeriod).substr(offset % kPeriod.size(), max_size);
}

bool matches_test_data(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view expected = get_test_data(offset, bytes.size());
    if (!bytes.starts_with(expected)) return false;
    bytes.remove_prefix(expected.size());
    offset += expected.size();
  }
  return true;
}

}  // namespace evco::test
