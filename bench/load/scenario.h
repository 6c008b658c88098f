#pragma once

#include <evco/bench/load/connection.h>
#include <evco/bench/load/latency_recorder.h>
#include <evco/bench/load/request_sequence.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace bench {

/// A load pattern. Constructing one opens its connections.
class Scenario {
 public:
  Scenario() = default;
  Scenario(const Scenario&) = delete;
  Scenario(Scenario&&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  Scenario& operator=(Scenario&&) = delete;
  virtual ~Scenario() = default;

  /// Sends requests until `deadline`, and waits for their replies. The server is then idle, so all
  /// of its CPU time during the call is attributable to the recorded messages.
  virtual LatencyRecorder run(Clock::time_point deadline) = 0;

  virtual void warm_up(Clock::time_point deadline) { run(deadline); }
};

/// Opens `connection_count` connections sequentially, each confirmed by `greeting` before the next,
/// so that the server assigns them to loops in a known order. Those at the indexes `busy_indexes`
/// then keep one request in flight.
std::unique_ptr<Scenario> make_request_reply_scenario(const Target& target,
                                                      std::size_t connection_count,
                                                      const Exchange& greeting,
                                                      const std::vector<std::size_t>& busy_indexes,
                                                      RequestSequence requests);

/// Members of one room send requests in round-robin order; a message is one line reaching one
/// member.
std::unique_ptr<Scenario> make_chat_scenario(const Target& target, std::size_t member_count,
                                             RequestSequence requests);

/// Sequential TLS connections: a handshake, one exchange and an orderly close.
std::unique_ptr<Scenario> make_handshake_scenario(const Target& target, Exchange exchange);

/// Opens `connection_count` connections with one exchange each, ignoring the deadline, and keeps
/// them open.
std::unique_ptr<Scenario> make_idle_scenario(const Target& target, std::size_t connection_count,
                                             Exchange exchange);

}  // namespace bench
