#pragma once

#include <string_view>

namespace evco::detail {

/// Returns "chat::Room::run" for the signature "evco::Task<> chat::Room::run(int)", "(unnamed)" for
/// null, and any other `name` unchanged.
std::string_view shorten_task_name(const char* name) noexcept;

}  // namespace evco::detail
