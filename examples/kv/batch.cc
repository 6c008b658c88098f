#include <evco/examples/kv/batch.h>
#include <evco/examples/kv/commands.h>

#include <optional>

namespace kv {

Batch execute_batch(Store& store, Parser& parser, std::string_view input) {
  constexpr std::size_t kInitialReplyCapacity = 16;
  Batch batch;
  batch.replies.reserve(kInitialReplyCapacity);
  try {
    while (batch.input_size < input.size() && batch.replies.size() < Batch::kMaxCommandCount) {
      const std::optional<Command> command = parser.parse(input.substr(batch.input_size));
      if (!command) break;
      batch.input_size += command->size;
      if (command->words.empty()) continue;

      const std::string_view name = command->words[0];
      if (matches_name(name, "quit")) {
        batch.replies.emplace_back(kOk);
        batch.closes_connection = true;
        break;
      }
      // A web page can make a browser send a request here, whose body would run as commands.
      if (matches_name(name, "post") || matches_name(name, "host:")) {
        throw ProtocolError("this is not an HTTP server");
      }
      batch.replies.push_back(execute_command(store, command->words));
    }
  } catch (const ProtocolError& error) {
    batch.replies.emplace_back(Error{error.what()});
    batch.closes_connection = true;
  }
  return batch;
}

}  // namespace kv
