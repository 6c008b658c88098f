#include <evco/tests/soak/load.h>
#include <evco/tests/support/test_data.h>

namespace evco::test {
namespace {

class EchoConnection {
 public:
  EchoConnection(LoadRound& round, Stream stream)
      : round_(round),
        stream_(std::move(stream)),
        send_offset_(round.get_random_below(1 << 20)),
        receive_offset_(send_offset_) {}

  Task<> run() {
    for (std::size_t remaining_count = 1 + round_.get_random_below(5);
         remaining_count > 0 && !round_.is_finished(); --remaining_count) {
      const std::size_t size = 1 + round_.get_random_below(2 * kKiB);
      co_await send(size);
      co_await receive(size);
      co_await round_.sleep_random_interval();
    }
    const std::size_t size = 1 + round_.get_random_below(32 * kKiB);
    switch (round_.choose_disconnect_mode()) {
      case DisconnectMode::kClose:
        break;
      case DisconnectMode::kReset:
        co_await send(size);
        co_await receive(1);
        stream_.abort();
        break;
      case DisconnectMode::kHalfClose:
        co_await send(size);
        co_await stream_.shutdown_write();
        co_await receive(size);
        require(!co_await stream_.read_some(), "echo: unexpected data after a half-close");
        break;
      case DisconnectMode::kStall:
        co_await when_all(send(1024 * kKiB), receive_after_delay(1024 * kKiB));
        break;
      case DisconnectMode::kFlood:
        co_await when_all(send(2048 * kKiB), receive(2048 * kKiB));
        break;
    }
  }

 private:
  Task<> send(std::size_t count) {
    for (const std::uint64_t end = send_offset_ + count; send_offset_ < end;) {
      const std::string_view bytes = get_test_data(send_offset_, end - send_offset_);
      send_offset_ += bytes.size();
      co_await stream_.write(bytes);
    }
  }

  Task<> receive(std::size_t min_size) {
    for (const std::uint64_t end = receive_offset_ + min_size; receive_offset_ < end;) {
      const auto bytes = co_await stream_.read_some();
      require(bytes.has_value(), "echo: unexpected end of stream");
      require(matches_test_data(receive_offset_, *bytes), "echo: data mismatch");
      receive_offset_ += bytes->size();
      require(receive_offset_ <= send_offset_, "echo: received more bytes than were sent");
      round_.bytes_checked += bytes->size();
    }
  }

  Task<> receive_after_delay(std::size_t count) {
    co_await round_.sleep_random_interval();
    co_await receive(count);
  }

  LoadRound& round_;
  Stream stream_;
  std::uint64_t send_offset_;
  std::uint64_t receive_offset_;
};

}  // namespace

Task<> run_echo_client(LoadRound& round) {
  co_await round.sleep_random_interval();
  do {
    EchoConnection connection(round, co_await round.connect());
    co_await connection.run();
  } while (!round.is_finished());
}

}  // namespace evco::test
