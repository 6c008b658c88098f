#include <evco/examples/kv/batch.h>
#include <evco/examples/kv/server.h>
#include <evco/examples/kv/store.h>
#include <evco/runtime/control/when_any.h>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace kv {
namespace {

/// Many clients send a whole pipeline before they read. With the default output limit, the server
/// and such a client would each wait for the other to read.
constexpr std::size_t kMaxUnreadReplyBytes = 32 * 1024 * 1024;

evco::Task<> write_replies(evco::Stream& client, std::span<const Reply> replies) {
  // A long batch yields to other tasks; the cork keeps its replies in one send.
  const evco::Stream::Cork cork = client.cork();
  Encoder encoder;
  for (const Reply& reply : replies) {
    const Encoder::Parts parts = encoder.encode(reply);
    co_await client.write(parts[0], parts[1], parts[2]);
  }
}

// [session]
evco::Task<> run_session(Store& store, evco::Stream client) {
  client.set_output_limit(kMaxUnreadReplyBytes);
  Parser parser;
  while (co_await client.next_request()) {
    Batch batch = execute_batch(store, parser, client.buffered());
    while (batch.input_size == 0 && !batch.closes_connection) {
      if (!co_await client.fill(client.buffered().size() + 1)) co_return;
      batch = execute_batch(store, parser, client.buffered());
    }
    co_await write_replies(client, batch.replies);
    if (batch.closes_connection) break;
    client.consume(batch.input_size);
    parser.release_words();
  }
}
// [/session]

}  // namespace

evco::Task<> serve(evco::Listener listener, evco::ServerOptions options) {
  const auto store = std::make_unique<Store>();
  const auto handle_client = [&store = *store](evco::Stream client) {
    return run_session(store, std::move(client));
  };
  co_await evco::when_any(evco::serve(std::move(listener), handle_client, std::move(options)),
                          store->reclaim_expired_keys());
}

}  // namespace kv
