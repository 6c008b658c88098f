#include <evco/tests/soak/load.h>
#include <evco/tests/support/test_data.h>

#include <deque>
#include <format>
#include <stdexcept>
#include <utility>
#include <vector>

namespace evco::test {
namespace {

struct Member {
  std::string name;
  Stream stream;
};

/// Lines as a member sends them, and as the other members must receive them.
struct ChatBatch {
  std::string sent;
  std::string expected;
};

class Room {
 public:
  Room(LoadRound& round, std::string name) : round_(round), name_(std::move(name)) {}

  Task<> run() {
    do {
      while (members_.size() < kRoomSize) co_await add_member();
      for (std::size_t remaining_count = 1 + round_.get_random_below(3);
           remaining_count > 0 && !round_.is_finished(); --remaining_count) {
        co_await send_batch(members_[round_.get_random_below(members_.size())],
                            1 + round_.get_random_below(kKiB));
        co_await round_.sleep_random_interval();
      }
      co_await disconnect_oldest_member();
    } while (!round_.is_finished());
  }

 private:
  Task<> add_member() {
    Member member{name_ + "-" + std::to_string(added_member_count_++)};
    member.stream = co_await round_.connect();
    co_await member.stream.write(member.name, "\r\n/join ", name_, "\n");
    co_await expect_text(member, "* welcome " + member.name + "\n");
    // In the lobby, the member receives the join and leave notices of other rooms' members.
    for (;;) {
      const std::string line((co_await member.stream.read_line()).value_or(""));
      round_.bytes_checked += line.size() + 1;
      if (line == "* now in " + name_) break;
      const std::size_t end = line.find_first_not_of("0123456789-", 3);
      const std::string suffix = end == std::string::npos ? "" : line.substr(end);
      require(line.starts_with("* r") && (suffix == " joined" || suffix == " left"),
              "chat: unexpected line in the lobby");
    }
    co_await expect_text_for_all("* " + member.name + " joined\n");
    members_.push_back(std::move(member));
  }

  Task<> disconnect_oldest_member() {
    Member member = std::move(members_.front());
    members_.pop_front();
    std::string final_message;
    switch (round_.choose_disconnect_mode()) {
      case DisconnectMode::kFlood:
        co_await send_batch(member, 1024 * kKiB);
        [[fallthrough]];
      case DisconnectMode::kClose:
        co_await member.stream.write("/quit\n");
        require(!co_await member.stream.read_some(), "chat: unexpected data after /quit");
        break;
      case DisconnectMode::kReset:
        member.stream.abort();
        break;
      case DisconnectMode::kHalfClose:
        co_await member.stream.write("no newline");
        co_await member.stream.shutdown_write();
        require(!co_await member.stream.read_some(), "chat: unexpected data after a half-close");
        final_message = member.name + ": no newline\n";
        break;
      case DisconnectMode::kStall:
        co_return co_await flood_until_dropped(member);
    }
    co_await expect_text_for_all(final_message + "* " + member.name + " left\n");
  }

  /// The stalled member's leave notice arrives within a batch, at the same offset for all members.
  Task<> flood_until_dropped(Member& stalled) {
    Member& sender = members_.front();
    const std::string notice = "* " + stalled.name + " left\n";
    const ChatBatch batch = make_batch(sender, 32 * kKiB);
    for (std::size_t notice_offset = std::string::npos; notice_offset == std::string::npos;) {
      co_await sender.stream.write(batch.sent);
      co_await members_.back().stream.fill(batch.expected.size());
      notice_offset = members_.back().stream.buffered().substr(0, batch.expected.size()).find('*');
      std::string expected = batch.expected;
      if (notice_offset != std::string::npos) expected.insert(notice_offset, notice);
      co_await expect_text_for_all(expected, &sender);
    }
    co_await expect_text(sender, notice);
    for (;;) {
      const auto part = co_await as_result(stalled.stream.read_exact(batch.expected.size()));
      if (part.error() == std::errc::connection_reset) break;
      require(*part == batch.expected, "chat: data mismatch for a stalled member");
      round_.bytes_checked += batch.expected.size();
    }
    require(batch.expected.starts_with(stalled.stream.buffered()),
            "chat: data mismatch before the reset");
  }

  Task<> send_batch(Member& sender, std::size_t min_size) {
    const ChatBatch batch = make_batch(sender, min_size);
    co_await when_all(sender.stream.write(batch.sent),
                      expect_text_for_all(batch.expected, &sender));
  }

  ChatBatch make_batch(const Member& sender, std::size_t min_size) {
    ChatBatch batch;
    while (batch.sent.size() < min_size) {
      std::string line(
          get_test_data(round_.get_random_below(1 << 20), 1 + round_.get_random_below(300)));
      for (char& byte : line) byte = static_cast<char>('A' + (byte & 31));
      batch.sent += line + "\n";
      batch.expected += sender.name + ": " + line + "\n";
    }
    return batch;
  }

  Task<> expect_text_for_all(const std::string& text, const Member* excluded = nullptr) {
    std::vector<Task<>> receive_tasks;
    for (Member& member : members_) {
      if (&member != excluded) receive_tasks.push_back(expect_text(member, text));
    }
    co_await when_all(std::move(receive_tasks));
  }

  Task<> expect_text(Member& member, const std::string& text) {
    const auto received = co_await member.stream.read_exact(text.size());
    if (received != text) {
      throw std::runtime_error(std::format(
          "chat: member ({}) did not receive the expected text ({:.80})", member.name, text));
    }
    round_.bytes_checked += text.size();
  }

  LoadRound& round_;
  std::string name_;
  std::deque<Member> members_;
  std::size_t added_member_count_ = 0;
};

}  // namespace

Task<> run_chat_room(LoadRound& round, std::string room_name) {
  co_await round.sleep_random_interval();
  Room room(round, std::move(room_name));
  co_await room.run();
}

}  // namespace evco::test
