#pragma once

// The replacements for the functions that c-ares deprecates are not in 1.18.
#define CARES_NO_DEPRECATED
#include <ares.h>

#include <memory>
#include <string_view>

namespace evco::detail {

struct AresChannelDeleter {
  void operator()(ares_channeldata* channel) const noexcept { ares_destroy(channel); }
};

using AresChannel = std::unique_ptr<ares_channeldata, AresChannelDeleter>;

/// Throws std::bad_alloc or std::system_error(ResolveErrc::server_failure) unless `status` is
/// ARES_SUCCESS.
void check_ares_status(int status, const char* function);

/// Throws std::system_error if `error`, an errno value, means that no descriptor is free.
void check_descriptor_limit(int error, std::string_view subject);

/// c-ares reads the system's configuration for the options that are not in `option_mask`.
///
/// Throws: as `check_ares_status`.
AresChannel open_ares_channel(ares_options options, int option_mask);

}  // namespace evco::detail
