#include <evco/examples/flag_values.h>
#include <evco/examples/parse_integer.h>
#include <evco/net/address/address.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <format>
#include <optional>
#include <stdexcept>
#include <system_error>

namespace examples {
namespace {

constexpr std::size_t kMaxThreadCount = 1024;

/// ASCII white space, and the invisible characters that pasted text and Windows files contain.
constexpr std::string_view kWhiteSpace[] = {" ",      "\t",     "\r",     "\n",
                                            "\u00A0", "\u200B", "\u3000", "\uFEFF"};

struct DurationUnit {
  std::string_view names[5];
  double seconds;
};

constexpr DurationUnit kDurationUnits[] = {
    {{"us", "usec", "\u00B5s", "microsecond", "microseconds"}, 1e-6},
    {{"ms", "msec", "msecs", "millisecond", "milliseconds"}, 1e-3},
    {{"s", "sec", "secs", "second", "seconds"}, 1},
    {{"m", "min", "mins", "minute", "minutes"}, 60},
    {{"h", "hr", "hrs", "hour", "hours"}, 60 * 60},
    {{"d", "day", "days"}, 24 * 60 * 60},
};

/// The message shows invisible characters in `text` as escape sequences.
[[noreturn]] void throw_invalid_value(std::string_view text, std::string_view constraint) {
  throw std::invalid_argument(std::format("value ({:?}) {}", text, constraint));
}

std::string_view trim_white_space(std::string_view text) {
  for (std::size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    for (const std::string_view space : kWhiteSpace) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string to_lower_case(std::string_view text) {
  std::string result(text);
  for (char& byte : result) byte = std::tolower(static_cast<unsigned char>(byte));
  return result;
}

std::size_t parse_bounded_integer(std::string_view text, std::size_t max_value) {
  std::string_view digits = trim_white_space(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const std::optional<std::size_t> value = parse_integer<std::size_t>(digits);
  if (value && *value <= max_value) return *value;
  throw_invalid_value(
      text, std::format("must be an integer from 0 to {}, in the digits 0-9 only", max_value));
}

std::optional<double> find_seconds_per_unit(std::string_view name) {
  if (name.empty()) return std::nullopt;
  for (const DurationUnit& unit : kDurationUnits) {
    if (std::ranges::contains(unit.names, name)) return unit.seconds;
  }
  return std::nullopt;
}

/// Rejects the two forms of an address that no flag accepts.
void require_tcp_address(std::string_view text) {
  if (text.contains("://")) throw_invalid_value(text, "is a URL; omit its scheme and path");
  if (to_lower_case(text).starts_with("unix:")) {
    throw_invalid_value(text, "is a Unix socket; the examples support only TCP");
  }
}

}  // namespace

std::uint16_t parse_port(std::string_view text) {
  if (text.contains(':')) {
    throw_invalid_value(text, "must be a port number alone; pass the host with --host");
  }
  return parse_bounded_integer(text, UINT16_MAX);
}

std::size_t parse_thread_count(std::string_view text) {
  if (to_lower_case(trim_white_space(text)) == "auto") return 0;
  return parse_bounded_integer(text, kMaxThreadCount);
}

evco::Delay parse_timeout(std::string_view text) {
  const std::string normalized = to_lower_case(trim_white_space(text));
  if (normalized == "off" || normalized == "never" || normalized == "inf") {
    return evco::Delay::forever();
  }
  if (normalized.starts_with('-')) throw_invalid_value(text, "must not be negative");
  if (normalized.contains(',')) {
    throw_invalid_value(text, "must not contain ','; write 0.5 for a fraction, 1000 for thousands");
  }

  double total_seconds = 0;
  std::string_view remaining = normalized;
  do {
    const bool is_first_term = remaining.size() == normalized.size();
    double count = 0;
    const auto [number_end, error] =
        std::from_chars(remaining.data(), remaining.data() + remaining.size(), count);
    if (error != std::errc() || !(count >= 0) || normalized.contains(':')) {
      throw_invalid_value(text, "must be a duration such as 500ms, 30s or 1h30m");
    }
    remaining.remove_prefix(number_end - remaining.data());
    const std::size_t unit_size =
        std::min(remaining.find_first_of("0123456789."), remaining.size());
    const std::string_view unit = trim_white_space(remaining.substr(0, unit_size));
    remaining.remove_prefix(unit_size);

    const bool is_plain_number = is_first_term && unit.empty() && remaining.empty();
    const std::optional<double> scale = is_plain_number ? 1 : find_seconds_per_unit(unit);
    if (!scale) throw_invalid_value(text, "must have a unit (us, ms, s, m, h or d) on each number");
    total_seconds += count * *scale;
  } while (!remaining.empty());

  if (total_seconds == 0) return evco::Delay::forever();
  return std::chrono::duration<double>(total_seconds);
}

std::string parse_listen_host(std::string_view text) {
  text = trim_white_space(text);
  require_tcp_address(text);
  if (std::ranges::count(text, ':') == 1 || text.contains("]:")) {
    throw_invalid_value(text, "must not include a port; pass the port with --port");
  }
  if (to_lower_case(text) == "localhost.") text.remove_suffix(1);
  return evco::Address(text, 0).host();
}

std::string parse_host_and_port(std::string_view text) {
  text = trim_white_space(text);
  require_tcp_address(text);
  if (evco::split_host_and_port(text).port == 0) {
    throw_invalid_value(text, "must have a port from 1 to 65535");
  }
  return std::string(text);
}

}  // namespace examples
