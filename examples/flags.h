#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/clock.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace examples {

/// A command-line flag that takes a value.
struct Flag {
  /// Such as "--upstream".
  std::string name;
  /// Such as "HOST:PORT".
  std::string value_name;
  std::string help;
  /// Parses and stores the value. The message of its exception is shown after the flag's name.
  std::function<void(std::string_view)> set_value;
  bool required = false;
};

/// The parts of the command line that are specific to one example.
struct App {
  std::string description;
  std::uint16_t default_port = 0;
  std::vector<Flag> flags;
};

/// The values of the flags that every example has.
struct Settings {
  evco::Address address;
  std::optional<evco::Address> metrics_address;
  std::size_t thread_count = 0;
  evco::Delay idle_timeout = evco::Delay::forever();
};

/// An invalid command line. `run_app` exits with status 2.
class UsageError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Parses the command line. If a flag is repeated, its last value applies. Returns nullopt after
/// printing the help text for `--help`.
///
/// Throws: UsageError.
std::optional<Settings> parse_flags(int argc, char** argv, const App& app);

}  // namespace examples
