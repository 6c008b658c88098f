#pragma once

#include <evco/examples/kv/parser.h>
#include <evco/examples/kv/reply.h>
#include <evco/examples/kv/store.h>

#include <cstddef>
#include <string_view>
#include <vector>

namespace kv {

/// The result of executing the complete commands at the start of a connection's input.
struct Batch {
  /// Bounds a batch's memory, and the time for which it occupies a loop.
  static constexpr std::size_t kMaxCommandCount = 1024;

  /// In command order. They may refer to the input and to the parser's words.
  std::vector<Reply> replies;
  /// The number of input bytes that the commands occupy.
  std::size_t input_size = 0;
  /// Set by QUIT and by a protocol error: the connection closes after these replies.
  bool closes_connection = false;
};

/// Executes the complete commands at the start of `input`, in order.
Batch execute_batch(Store& store, Parser& parser, std::string_view input);

}  // namespace kv
