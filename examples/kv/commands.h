#pragma once

#include <evco/examples/kv/reply.h>
#include <evco/examples/kv/store.h>

#include <span>
#include <string_view>

namespace kv {

/// A command's name followed by its arguments.
using Words = std::span<const std::string_view>;

/// Compares `word`, in any letter case, with `name`, which is in lower case.
bool matches_name(std::string_view word, std::string_view name);

/// Executes one command atomically and returns its reply, which may refer to `words`. The replies,
/// errors included, are those of Redis 7.0. `words` must not be empty.
Reply execute_command(Store& store, Words words);

}  // namespace kv
