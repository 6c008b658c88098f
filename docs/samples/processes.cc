#include <evco/evco.h>
#include <evco/net/process/process.h>

#include <chrono>
#include <csignal>
#include <iostream>
#include <stdexcept>
#include <string>

using namespace std::chrono_literals;

// [run]
evco::Task<std::string> sort_numbers(std::string text) {
  const evco::ProcessResult result = co_await evco::run_process({"sort", "-n"}, {.input = text});
  if (!result.is_success()) throw std::runtime_error("sort failed: " + result.standard_error);
  co_return result.standard_output;
}
// [/run]

evco::Task<> run_build() {
  // [options]
  const evco::RunProcessOptions options{.environment = {{"LC_ALL", "C"}},
                                        .working_directory = "project"};
  const evco::ProcessResult result =
      co_await evco::with_timeout(10min, evco::run_process({"make", "all"}, options));
  // [/options]
  std::cout << result.standard_output;
}

// [spawn]
evco::Task<> follow_log_until_ready() {
  evco::Process tail = co_await evco::spawn_process({"tail", "-F", "server.log"});
  while (const auto line = co_await tail.standard_output().read_line()) {
    if (line->ends_with("ready")) break;
  }
  tail.send_signal(SIGTERM);
  co_await evco::with_timeout(5s, tail.wait());
}
// [/spawn]
