// The code of docs/synchronisation.md.

#include <evco/evco.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace synchronisation_samples {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

evco::Task<> store(std::string text);
std::string compress(std::string text);

// [channel]
evco::Task<> store_all(evco::Receiver<std::string> receiver) {
  while (auto text = co_await receiver.receive()) co_await store(compress(std::move(*text)));
}

evco::Task<> send_all(evco::Sender<std::string> sender, std::vector<std::string> texts) {
  for (std::string& text : texts) co_await sender.send(std::move(text));
}  // Destroying the last Sender closes the channel.

evco::Task<> run_pipeline(std::vector<std::string> texts) {
  auto [sender, receiver] = evco::make_channel<std::string>(64);
  co_await evco::when_all(send_all(std::move(sender), std::move(texts)), store_all(receiver),
                          store_all(receiver));
}
// [/channel]

// [select]
evco::Task<> forward_events(evco::Receiver<std::string> events, evco::Event& stop,
                            evco::Stream& client) {
  for (;;) {
    auto ready = co_await evco::select(events.receive(), stop.wait(), evco::sleep_for(30s));
    if (ready.index() == 0) {
      const std::optional<std::string>& event = std::get<0>(ready);
      if (!event) co_return;
      co_await client.write(*event);
    } else if (ready.index() == 1) {
      co_return;
    } else {
      co_await client.write("heartbeat\n");
    }
  }
}
// [/select]

// [per_loop]
using HitCounts = std::map<std::string, int>;

evco::Task<> count_hits(evco::PerLoop<HitCounts>& hits) {
  ++hits.local()["/index"];
  const std::vector<std::size_t> page_counts =
      co_await hits.invoke_on_all([](const HitCounts& shard) { return shard.size(); });
  std::printf("loop 0 has seen %zu pages\n", page_counts[0]);
}

evco::Task<> run_with_hit_counts() {
  co_await evco::with_per_loop([] { return HitCounts(); }, count_hits);
}
// [/per_loop]

// [waiter]
class Latch {
 public:
  class WaitOperation final : public evco::QueuedWaiter {
   public:
    static constexpr const char* kWaitsFor = "a Latch";
    explicit WaitOperation(Latch& latch) : latch_(latch) {}

    evco::Started start() override {
      const std::lock_guard guard(latch_.lock_);
      if (latch_.count_ == 0) return evco::Started::kDone;
      latch_.waiters_.push_back(*this);
      return evco::Started::kWaiting;
    }

    void restore_result() noexcept {}  // A wait takes nothing, so `select` may abandon it.

   private:
    bool withdraw() noexcept override {
      const std::lock_guard guard(latch_.lock_);
      return leave_queue();
    }

    Latch& latch_;
  };

  explicit Latch(int count) : count_(count) {}
  WaitOperation wait() { return WaitOperation(*this); }

  void count_down() {
    evco::WakeList woken;  // Wakes them after the lock has been released.
    const std::lock_guard guard(lock_);
    if (--count_ == 0) woken.add_all(waiters_);
  }

 private:
  evco::SpinLock lock_;
  int count_;
  evco::WaitQueue<WaitOperation> waiters_;
};
// [/waiter]

}  // namespace synchronisation_samples
