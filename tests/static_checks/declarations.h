#pragma once

// The functions and types that wrong.cpp and right.cpp use. They have no definitions.

#include <evco/evco.h>

#include <chrono>
#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace evco::test {

using namespace std::chrono_literals;

struct Pair {
  int first;
  int second;
};

struct Printer {
  Printer& operator<<(int value);
  Printer& print(int value);
};

struct Worker {
  Task<> run();
};

bool identity(bool value);
bool is_valid(std::string text);
int get_number();
std::string get_text();

Task<bool> fetch_flag();
Task<int> fetch_number();
Task<std::string> fetch_text();
Task<> send(std::string text);
Task<> send_flag(bool flag);
Task<> send_view(std::string_view text);
Task<> increment(int& count);

}  // namespace evco::test

// Outside namespace evco, like an application's own function.
int run_to_completion(evco::Task<int> task);
