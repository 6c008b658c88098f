#include <evco/net/http/server/detail/request_body_source.h>
#include <evco/runtime/schedule.h>

#include <system_error>

namespace evco::http::detail {

Task<std::optional<BufferSlice>> RequestBodySource::read_some() {
  if (Loop::current() != &get_owner_loop()) co_await schedule_on(get_owner_loop());
  if (is_discarded_)
    throw std::system_error(Errc::closed, "read a request's body after its response was sent");
  if (expects_continue_) {
    co_await get_stream().write(kContinueResponse);
    expects_continue_ = false;
  }
  co_return co_await StreamBodySource::read_some();
}

}  // namespace evco::http::detail
