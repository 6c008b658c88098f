#pragma once

#include <string_view>

namespace evco::http {

/// Returns the Content-Type for the extension of `file_name`, or "application/octet-stream".
std::string_view get_content_type(std::string_view file_name) noexcept;

}  // namespace evco::http
