#include <evco/net/dns/detail/ares_channel.h>
#include <evco/net/dns/resolve.h>

#include <cerrno>
#include <format>
#include <new>
#include <system_error>

namespace evco::detail {

void check_ares_status(int status, const char* function) {
  if (status == ARES_SUCCESS) return;
  if (status == ARES_ENOMEM) throw std::bad_alloc();
  throw std::system_error(ResolveErrc::server_failure,
                          std::format("resolve: {} ({})", function, ares_strerror(status)));
}

void check_descriptor_limit(int error, std::string_view subject) {
  if (error != EMFILE && error != ENFILE) return;
  throw std::system_error(error, std::system_category(), std::format("resolve {}", subject));
}

AresChannel open_ares_channel(ares_options options, int option_mask) {
  static const int kLibraryStatus = ares_library_init(ARES_LIB_INIT_ALL);
  check_ares_status(kLibraryStatus, "ares_library_init");
  AresChannel channel;
  const int status = ares_init_options(std::out_ptr(channel), &options, option_mask);
  check_ares_status(status, "ares_init_options");
  return channel;
}

}  // namespace evco::detail
