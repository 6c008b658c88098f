#include <evco/net/http/message/date.h>

#include <evco/runtime/base/parse_integer.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <format>
#include <vector>

namespace evco::http {
namespace {

constexpr std::string_view kMonthNames = "JanFebMarAprMayJunJulAugSepOctNovDec";

std::vector<std::string_view> split_date(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" ,-:"));
    if (!word.empty()) words.push_back(word);
    text.remove_prefix(word.empty() ? 1 : word.size());
  }
  return words;
}

/// Returns the latest year with these last two digits that is at most 50 years from now.
int expand_two_digit_year(int digits) {
  const std::chrono::year_month_day today(
      std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
  const int max_year = static_cast<int>(today.year()) + 50;
  return max_year - (max_year - digits) % 100;
}

}  // namespace

std::string format_date(std::chrono::sys_seconds time) {
  constexpr std::string_view kWeekdayNames = "SunMonTueWedThuFriSat";
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const std::size_t weekday_index = std::chrono::weekday(day).c_encoding();
  const std::size_t month_index = static_cast<unsigned>(date.month()) - 1;
  return std::format("{}, {:02} {} {:04} {:02}:{:02}:{:02} GMT",
                     kWeekdayNames.substr(3 * weekday_index, 3), static_cast<unsigned>(date.day()),
                     kMonthNames.substr(3 * month_index, 3), static_cast<int>(date.year()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

std::optional<std::chrono::sys_seconds> parse_date(std::string_view text) {
  constexpr std::size_t kMaxDateBytes = 40;
  if (text.size() > kMaxDateBytes) return std::nullopt;
  std::vector<std::string_view> words = split_date(text);
  if (words.size() == 7)  // "Sun Nov  6 08:49:37 1994"
    words = {words[0], words[2], words[1], words[6], words[3], words[4], words[5], "GMT"};
  if (words.size() != 8 || words[7] != "GMT" || words[2].size() != 3) return std::nullopt;
  const auto day = parse_integer<std::uint8_t>(words[1]);
  const std::size_t month_offset = kMonthNames.find(words[2]);
  const auto year = parse_integer<std::uint16_t>(words[3]);
  const auto hour = parse_integer<std::uint8_t>(words[4]);
  const auto minute = parse_integer<std::uint8_t>(words[5]);
  const auto second = parse_integer<std::uint8_t>(words[6]);
  if (!day || month_offset == std::string_view::npos || month_offset % 3 != 0 || !year ||
      *year > 9999 || !hour || *hour > 23 || !minute || *minute > 59 || !second || *second > 60) {
    return std::nullopt;
  }
  const std::chrono::year_month_day date(
      std::chrono::year(words[3].size() == 2 ? expand_two_digit_year(*year) : *year),
      std::chrono::month(static_cast<unsigned>(month_offset / 3 + 1)), std::chrono::day(*day));
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date) + std::chrono::seconds((*hour * 60 + *minute) * 60 + *second);
}

// Not inlined: a coroutine must not keep the address of a thread-local across a wait.
[[gnu::noinline]] std::string_view detail::get_current_date() {
  struct CachedDate {
    std::time_t time = -1;
    std::array<char, 29> text{};
  };
  static constinit thread_local CachedDate cached;
  if (const std::time_t now = std::time(nullptr); now != cached.time) [[unlikely]] {
    format_date(std::chrono::sys_seconds(std::chrono::seconds(now)))
        .copy(cached.text.data(), cached.text.size());
    cached.time = now;
  }
  return {cached.text.data(), cached.text.size()};
}

}  // namespace evco::http
