#pragma once

// A one-room chat with the names, greetings and messages of //examples:chat_server.

#include <evco/bench/asio/stream_io.h>
#include <evco/bench/asio/types.h>
#include <evco/bench/common/buffers.h>

#include <asio/as_tuple.hpp>
#include <asio/buffer.hpp>
#include <asio/co_spawn.hpp>
#include <asio/deferred.hpp>
#include <asio/detached.hpp>
#include <asio/write.hpp>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

using Message = std::shared_ptr<const std::string>;

/// One write per message, as in Asio's own chat example, but sharing each message's text.
class MessageSendQueue {
 public:
  [[nodiscard]] bool empty() const { return pending_.empty(); }
  void push(const Message& message) { pending_.push_back(message); }

  /// Returns the bytes of the next write, valid until the next call.
  std::string_view pop() {
    in_flight_ = std::move(pending_.front());
    pending_.pop_front();
    return *in_flight_;
  }

 private:
  std::deque<Message> pending_;
  Message in_flight_;
};

/// One write for all pending messages.
class BatchSendQueue {
 public:
  [[nodiscard]] bool empty() const { return pending_.empty(); }
  void push(const Message& message) { pending_ += *message; }

  /// Returns the bytes of the next write, valid until the next call.
  std::string_view pop() {
    in_flight_.swap(pending_);
    pending_.clear();
    return in_flight_;
  }

 private:
  std::string pending_;
  std::string in_flight_;
};

template <typename SendQueue>
class ChatRoom {
 public:
  /// Serves one member until its input ends. The room must outlive the task.
  Task<> serve(Socket socket) {
    const auto member = std::make_shared<Member>(std::move(socket));
    asio::co_spawn(member->socket.get_executor(), write_messages(member), asio::detached);
    LineBuffer input;
    while (true) {
      const auto [error, count] = co_await read_into(member->socket, input.prepare_input());
      if (count == 0) break;
      input.commit(count);
      for (auto line = input.take_line(); !line.empty(); line = input.take_line()) {
        on_line(*member, line);
      }
    }
    std::erase(members_, member.get());
    member->socket.close();
    member->wakeup_timer.cancel();
  }

 private:
  struct Member {
    explicit Member(Socket connection)
        : socket(std::move(connection)),
          wakeup_timer(socket.get_executor(), Timer::time_point::max()) {}

    void deliver(const Message& message) {
      if (send_queue.empty()) wakeup_timer.cancel_one();
      send_queue.push(message);
    }

    Socket socket;
    Timer wakeup_timer;  // Never expires: cancelling it wakes the writer.
    SendQueue send_queue;
    std::string prefix;  // "NAME: ", once the member has a name.
  };

  static Message make_message(std::string text) {
    return std::make_shared<const std::string>(std::move(text));
  }

  static Task<> write_messages(std::shared_ptr<Member> member) {
    while (member->socket.is_open()) {
      if (member->send_queue.empty()) {
        co_await member->wakeup_timer.async_wait(asio::as_tuple(asio::deferred));
      } else {
        co_await asio::async_write(member->socket, asio::buffer(member->send_queue.pop()),
                                   asio::deferred);
      }
    }
  }

  void on_line(Member& member, std::string_view line) {
    if (member.prefix.empty()) {
      join(member, std::string(line.substr(0, line.size() - 1)));
    } else {
      broadcast_message(member, make_message(member.prefix + std::string(line)));
    }
  }

  void join(Member& member, const std::string& name) {
    member.prefix = name + ": ";
    members_.push_back(&member);
    member.deliver(make_message("* welcome " + name + "\n"));
    broadcast_message(member, make_message("* " + name + " joined\n"));
  }

  void broadcast_message(const Member& sender, const Message& message) {
    for (Member* member : members_) {
      if (member != &sender) member->deliver(message);
    }
  }

  std::vector<Member*> members_;
};

}  // namespace bench
