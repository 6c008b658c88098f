// Each connection has two tasks. One reads the client's lines and pushes them to the send queues of
// the room's other members, on any loop. The other writes the client's own send queue.

#include <evco/evco.h>
#include <evco/examples/app.h>
#include <evco/examples/chat/directory.h>
#include <evco/examples/chat/line_decoder.h>
#include <evco/examples/chat/protocol.h>

#include <cstddef>
#include <format>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace chat {
namespace {

/// Lines that arrive together are broadcast as one message, until it reaches this size.
constexpr std::size_t kMaxBatchBytes = 8 * 1024;

struct ServerState {
  Directory directory;
  /// Each session holds a shared lock while it reads, so the exclusive lock waits for the last
  /// line.
  evco::SharedMutex input_mutex;
};

class Session {
 public:
  Session(ServerState& server, evco::Stream& client) : server_(server), client_(client) {}
  Session(const Session&) = delete;
  ~Session() { leave_room(Room::Announce::kNo); }

  evco::Task<> run() {
    co_await evco::when_all(process_input(), send_queue_->write_messages(client_));
  }

 private:
  evco::Task<> process_input() {
    auto guard = co_await server_.input_mutex.lock_shared();
    std::error_code error;
    try {
      co_await read_lines();
    } catch (const std::system_error& failure) {
      error = failure.code();
    }
    // The last line needs no terminator. A client that closes with unread output causes a reset.
    if (!error || error == std::errc::connection_reset || error == std::errc::broken_pipe) {
      co_await handle_line(decoder_.take_line());
    }
    co_await broadcast_pending_lines();
    guard.release();

    // At shutdown, members stay until all in-flight lines are delivered, then leave unannounced.
    const bool is_draining = !error && !should_close_ && client_.is_draining();
    if (is_draining) guard = co_await server_.input_mutex.lock();
    leave_room(is_draining ? Room::Announce::kNo : Room::Announce::kYes);
    send_queue_->close();
  }

  evco::Task<> read_lines() {
    while (!should_close_) {
      // A drain ends `next_request`, so the rest of a partial line is awaited with `fill`.
      if (decoder_.has_partial_line()) {
        if (!co_await client_.fill(1)) break;
      } else if (!co_await client_.next_request()) {
        break;
      }
      const LineDecoder::Event event = decode_buffered_input();
      if (event == LineDecoder::Event::kLine) {
        co_await handle_line(decoder_.take_line());
      } else if (event == LineDecoder::Event::kTimingMark) {
        co_await send_reply(std::string(LineDecoder::kTimingMarkReply));
      } else if (event == LineDecoder::Event::kLineTooLong) {
        should_close_ = true;
        co_await send_reply("* error: a line has at most 64 KiB\n");
      }
      if (client_.buffered().empty() || pending_lines_.size() >= kMaxBatchBytes) {
        co_await broadcast_pending_lines();
      }
    }
  }

  LineDecoder::Event decode_buffered_input() {
    std::string_view input = client_.buffered();
    const std::size_t buffered_size = input.size();
    const LineDecoder::Event event = decoder_.decode(input);
    client_.consume(buffered_size - input.size());
    return event;
  }

  evco::Task<> handle_line(std::string line) {
    std::string error_reply;
    try {
      const Request request = parse_request(line);
      if (request.kind == Request::Kind::kText && member_) {
        pending_lines_.append(member_->name.text).append(": ").append(request.text) += '\n';
      } else if (request.kind != Request::Kind::kEmpty) {
        co_await broadcast_pending_lines();
        co_await execute_request(request);
      }
      co_return;
    } catch (const CommandError& error) {
      error_reply = std::format("* error: {}\n", error.what());
    }
    co_await send_reply(std::move(error_reply));
  }

  evco::Task<> execute_request(const Request& request) {
    if (request.kind == Request::Kind::kQuit) {
      should_close_ = true;
    } else if (request.kind == Request::Kind::kText) {
      Name name(request.text);
      room_ = server_.directory.get_or_create_room(Name("lobby"));
      server_.directory.reserve_name(name);
      member_ = Member{std::move(name), send_queue_};
      co_await room_->add_member(*member_, std::format("* welcome {}\n", member_->name.text));
    } else if (!member_) {
      throw CommandError("send your name first");
    } else if (request.kind == Request::Kind::kWho) {
      co_await send_reply(
          std::format("* in {}:{}\n", room_->get_name(), room_->format_member_names()));
    } else {
      std::shared_ptr<Room> target_room = server_.directory.get_or_create_room(Name(request.text));
      std::string greeting = std::format("* now in {}\n", target_room->get_name());
      if (target_room == room_) co_return co_await send_reply(std::move(greeting));
      std::exchange(room_, std::move(target_room))->remove_member(*member_, Room::Announce::kYes);
      co_await room_->add_member(*member_, std::move(greeting));
    }
  }

  evco::Task<> broadcast_pending_lines() {
    if (pending_lines_.empty()) co_return;
    co_await room_->broadcast(*member_, std::exchange(pending_lines_, {}));
  }

  evco::Task<> send_reply(std::string text) {
    const auto timeout = compute_read_time(text.size());
    if (send_queue_->push(std::make_shared<const std::string>(std::move(text)))) {
      co_await evco::try_with_timeout(timeout, send_queue_->wait_for_capacity());
    }
  }

  void leave_room(Room::Announce announce) {
    if (member_) server_.directory.remove_member(*member_, *room_, announce);
    member_.reset();
    room_.reset();
  }

  ServerState& server_;
  evco::Stream& client_;
  const std::shared_ptr<SendQueue> send_queue_ = std::make_shared<SendQueue>();
  LineDecoder decoder_;
  std::optional<Member> member_;
  std::shared_ptr<Room> room_;
  std::string pending_lines_;
  bool should_close_ = false;
};

}  // namespace
}  // namespace chat

int main(int argc, char** argv) {
  chat::ServerState server;
  const auto handle_client = [&server](evco::Stream client) -> evco::Task<> {
    chat::Session session(server, client);
    co_await session.run();
  };
  const auto make_service = [&](evco::Listener listener, evco::ServerOptions options) {
    return evco::serve(std::move(listener), handle_client, std::move(options));
  };
  const examples::App app{.description = "A chat server for nc and telnet.", .default_port = 7001};
  return examples::run_app(argc, argv, app, make_service);
}
