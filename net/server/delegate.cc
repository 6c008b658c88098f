#include <evco/net/server/delegate.h>
#include <evco/net/server/detail/connection.h>

namespace evco::detail {

RequestDelegation::RequestDelegation(const Stream& stream)
    : connection_(
          std::dynamic_pointer_cast<RebalancedConnection>(get_stream_core(stream).get_owner())) {}

RequestDelegation::~RequestDelegation() {
  if (connection_) connection_->replace_handler_id(callee_id_, caller_id_);
}

void RequestDelegation::operator()(const void* caller_id, const void* callee_id) noexcept {
  if (connection_ && connection_->replace_handler_id(caller_id, callee_id)) {
    caller_id_ = caller_id;
    callee_id_ = callee_id;
  } else {
    connection_.reset();
  }
}

}  // namespace evco::detail
