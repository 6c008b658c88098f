#include <evco/net/stream/detail/stream_timeouts.h>

#include <memory>

namespace evco::detail {

StreamTimeouts::~StreamTimeouts() { delete get_settings(); }

void StreamTimeouts::request(Kind kind, Delay timeout) {
  Settings* settings = get_settings();
  if (settings == nullptr) {
    auto created = std::make_unique<Settings>();
    created->current = kDefaults;
    if (settings_.compare_exchange_strong(settings, created.get(), std::memory_order_acq_rel)) {
      settings = created.release();
    }
  }
  settings->requested[kind].store(timeout.length(), std::memory_order_relaxed);
}

void StreamTimeouts::apply(Kind kind, Clock::time_point now) noexcept {
  Settings& settings = *get_settings();
  settings.current[kind] = settings.requested[kind].load(std::memory_order_relaxed);
  settings.start[kind] = now;
}

}  // namespace evco::detail
