#include <evco/examples/kv/commands.h>
#include <evco/examples/parse_integer.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <format>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace kv {
namespace {

constexpr std::int64_t kMillisecond = 1;
constexpr std::int64_t kSecond = 1000;

Error make_integer_error() { return {"value is not an integer or out of range"}; }

/// Accepts only the form that Redis accepts: no plus sign, white space or leading zeros.
std::optional<std::int64_t> parse_canonical_integer(std::string_view text) {
  if ((text.starts_with('0') && text.size() > 1) || text.starts_with("-0")) return std::nullopt;
  return examples::parse_integer<std::int64_t>(text);
}

/// Redis formats arguments as C strings in its error messages.
std::string_view truncate_at_nul(std::string_view word) { return word.substr(0, word.find('\0')); }

/// How the time argument of a command is interpreted.
struct TimeFormat {
  std::int64_t unit = kSecond;
  bool is_unix_time = false;
  bool must_be_positive = true;
};

/// Converts a time argument of `command` to an expiry time, which may be in the past.
std::expected<Timestamp, Error> parse_expiry(std::string_view command, std::string_view text,
                                             TimeFormat format) {
  const std::optional<std::int64_t> count = parse_canonical_integer(text);
  if (!count) return std::unexpected(make_integer_error());
  const std::int64_t unix_now =
      floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
  std::int64_t milliseconds = 0;
  // Redis stores Unix times, and rejects those that overflow.
  if ((format.must_be_positive && *count <= 0) ||
      __builtin_mul_overflow(*count, format.unit, &milliseconds) ||
      (!format.is_unix_time && milliseconds > kNoExpiry - unix_now)) {
    return std::unexpected(Error{std::format("invalid expire time in '{}' command", command)});
  }
  if (format.is_unix_time) milliseconds -= unix_now;
  const Timestamp now = get_current_time();
  return now + std::min(milliseconds, kNoExpiry - 1 - now);
}

struct SetOptions {
  bool only_if_missing = false;
  bool only_if_present = false;
  bool returns_old_value = false;
  bool keeps_expiry = false;
  Timestamp expiry = kNoExpiry;
};

std::expected<SetOptions, Error> parse_set_options(Words words) {
  struct TimeOption {
    std::string_view name;
    TimeFormat format;
  };
  static constexpr TimeOption kTimeOptions[] = {{"ex", {kSecond}},
                                                {"px", {kMillisecond}},
                                                {"exat", {kSecond, true}},
                                                {"pxat", {kMillisecond, true}}};
  SetOptions options;
  const TimeOption* time_option = nullptr;
  std::string_view time_text;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const auto is_option = [word = words[index]](std::string_view name) {
      return matches_name(word, name);
    };
    const TimeOption* const match =
        std::ranges::find_if(kTimeOptions, is_option, &TimeOption::name);
    if (is_option("nx") && !options.only_if_present) {
      options.only_if_missing = true;
    } else if (is_option("xx") && !options.only_if_missing) {
      options.only_if_present = true;
    } else if (is_option("get")) {
      options.returns_old_value = true;
    } else if (is_option("keepttl") && time_option == nullptr) {
      options.keeps_expiry = true;
    } else if (match != std::end(kTimeOptions) && index + 1 < words.size() &&
               !options.keeps_expiry && (time_option == nullptr || time_option == match)) {
      time_option = match;
      time_text = words[++index];
    } else {
      return std::unexpected(Error{"syntax error"});
    }
  }
  if (time_option != nullptr) {
    const auto expiry = parse_expiry("set", time_text, time_option->format);
    if (!expiry) return std::unexpected(expiry.error());
    options.expiry = *expiry;
  }
  return options;
}

Reply execute_get(Store& store, Words words) {
  const Store::LockedKey locked = store.lock_key(words[1]);
  return locked.entry != nullptr ? locked.entry->second.value : Value();
}

Reply execute_set(Store& store, Words words) {
  SetOptions options;
  if (words.size() > 3) {
    auto parsed = parse_set_options(words.subspan(3));
    if (!parsed) return std::move(parsed).error();
    options = *parsed;
  }
  // Declared before the lock, so that the new value is copied and the old one is freed outside it.
  Value value = std::make_shared<const std::string>(words[2]);
  const Store::LockedKey locked = store.lock_key(words[1]);
  if (locked.entry == nullptr) {
    if (options.only_if_present) return Value();
    locked.shard.insert(locked.key, std::move(value), options.expiry);
    return options.returns_old_value ? Reply(Value()) : kOk;
  }
  Value& stored_value = locked.entry->second.value;
  if (options.only_if_missing) return options.returns_old_value ? stored_value : Value();
  if (!options.keeps_expiry) locked.shard.set_expiry(*locked.entry, options.expiry);
  stored_value.swap(value);
  return options.returns_old_value ? Reply(std::move(value)) : kOk;
}

Reply execute_incr(Store& store, Words words) {
  const Store::LockedKey locked = store.lock_key(words[1]);
  if (locked.entry == nullptr) {
    locked.shard.insert(locked.key, std::make_shared<const std::string>("1"), kNoExpiry);
    return std::int64_t{1};
  }
  Value& value = locked.entry->second.value;
  const std::optional<std::int64_t> number = parse_canonical_integer(*value);
  if (!number) return make_integer_error();
  if (*number == std::numeric_limits<std::int64_t>::max()) {
    return Error{"increment or decrement would overflow"};
  }
  value = std::make_shared<const std::string>(std::to_string(*number + 1));
  return *number + 1;
}

Reply execute_del(Store& store, Words words) {
  return static_cast<std::int64_t>(store.erase_keys(words.subspan(1)));
}

/// EXPIRE and PEXPIRE.
template <std::int64_t kUnit>
Reply execute_expire(Store& store, Words words) {
  bool only_if_persistent = false;
  bool only_if_expiring = false;
  bool only_if_later = false;
  bool only_if_earlier = false;
  for (const std::string_view word : words.subspan(3)) {
    if (matches_name(word, "nx")) {
      only_if_persistent = true;
    } else if (matches_name(word, "xx")) {
      only_if_expiring = true;
    } else if (matches_name(word, "gt")) {
      only_if_later = true;
    } else if (matches_name(word, "lt")) {
      only_if_earlier = true;
    } else {
      return Error{std::format("Unsupported option {}", truncate_at_nul(word))};
    }
  }
  if (only_if_persistent && (only_if_expiring || only_if_later || only_if_earlier)) {
    return Error{"NX and XX, GT or LT options at the same time are not compatible"};
  }
  if (only_if_later && only_if_earlier) {
    return Error{"GT and LT options at the same time are not compatible"};
  }
  const auto expiry = parse_expiry(kUnit == kSecond ? "expire" : "pexpire", words[2],
                                   {.unit = kUnit, .must_be_positive = false});
  if (!expiry) return expiry.error();

  const Store::LockedKey locked = store.lock_key(words[1]);
  if (locked.entry == nullptr) return std::int64_t{0};
  const Timestamp old_expiry = locked.entry->second.expiry;
  if ((only_if_persistent && old_expiry != kNoExpiry) ||
      (only_if_expiring && old_expiry == kNoExpiry) || (only_if_later && *expiry <= old_expiry) ||
      (only_if_earlier && *expiry >= old_expiry)) {
    return std::int64_t{0};
  }
  if (*expiry <= get_current_time()) {
    locked.shard.erase(*locked.entry);
  } else {
    locked.shard.set_expiry(*locked.entry, *expiry);
  }
  return std::int64_t{1};
}

/// TTL and PTTL.
template <std::int64_t kUnit>
Reply execute_ttl(Store& store, Words words) {
  const Store::LockedKey locked = store.lock_key(words[1]);
  if (locked.entry == nullptr) return std::int64_t{-2};
  const Timestamp expiry = locked.entry->second.expiry;
  if (expiry == kNoExpiry) return std::int64_t{-1};
  const std::int64_t remaining = std::max<std::int64_t>(expiry - get_current_time(), 0);
  return remaining / kUnit + (remaining % kUnit * 2 >= kUnit ? 1 : 0);
}

Reply execute_echo(Store& /*store*/, Words words) { return words[1]; }

Reply execute_ping(Store& /*store*/, Words words) {
  return words.size() == 1 ? Reply(Verbatim{"+PONG\r\n"}) : Reply(words[1]);
}

struct CommandSpec {
  std::string_view name;
  std::size_t min_argument_count;
  std::size_t max_argument_count;
  Reply (*execute)(Store&, Words);
};

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

constexpr CommandSpec kCommands[] = {
    {"get", 1, 1, execute_get},
    {"set", 2, kUnlimited, execute_set},
    {"incr", 1, 1, execute_incr},
    {"del", 1, kUnlimited, execute_del},
    {"expire", 2, kUnlimited, execute_expire<kSecond>},
    {"pexpire", 2, kUnlimited, execute_expire<kMillisecond>},
    {"ttl", 1, 1, execute_ttl<kSecond>},
    {"pttl", 1, 1, execute_ttl<kMillisecond>},
    {"ping", 0, 1, execute_ping},
    {"echo", 1, 1, execute_echo},
};

[[gnu::cold]] Error make_unknown_command_error(Words words) {
  constexpr std::size_t kMaxQuotedBytes = 128;
  std::string arguments;
  for (const std::string_view word : words.subspan(1)) {
    if (arguments.size() >= kMaxQuotedBytes) break;
    arguments +=
        std::format("'{}' ", truncate_at_nul(word.substr(0, kMaxQuotedBytes - arguments.size())));
  }
  return {std::format("unknown command '{}', with args beginning with: {}",
                      truncate_at_nul(words[0].substr(0, kMaxQuotedBytes)), arguments)};
}

[[gnu::cold]] Error make_argument_count_error(std::string_view command) {
  return {std::format("wrong number of arguments for '{}' command", command)};
}

}  // namespace

bool matches_name(std::string_view word, std::string_view name) {
  return std::ranges::equal(word, name, {}, [](char byte) -> char {
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
  });
}

Reply execute_command(Store& store, Words words) {
  const std::size_t argument_count = words.size() - 1;
  for (const CommandSpec& command : kCommands) {
    if (!matches_name(words[0], command.name)) continue;
    if (argument_count < command.min_argument_count ||
        argument_count > command.max_argument_count) {
      return make_argument_count_error(command.name);
    }
    return command.execute(store, words);
  }
  return make_unknown_command_error(words);
}

}  // namespace kv
