#include <evco/net/http/handler/handler.h>

#include <cstddef>

namespace evco::http {
namespace {

Task<Response> return_ready_response(Response response) { co_return response; }

}  // namespace

Task<Response> HandlerResult::to_task() && {
  return response_ ? return_ready_response(std::move(*response_)) : std::move(task_);
}

Task<Response> Handler::operator()(Request& request) const {
  struct MatchedSizeRestorer {
    ~MatchedSizeRestorer() { matched_size = initial_size; }

    std::size_t& matched_size;
    std::size_t initial_size;
  };
  const MatchedSizeRestorer restorer{request.matched_size_, request.matched_size_};
  HandlerResult result = start(request);
  if (Response* const response = result.get_ready_response()) co_return std::move(*response);
  co_return co_await std::move(result).to_task();
}

}  // namespace evco::http
