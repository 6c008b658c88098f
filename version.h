#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

// CMakeLists.txt reads the version from these three lines.
/// The first component of the version.
#define EVCO_VERSION_MAJOR 0
/// The second component of the version.
#define EVCO_VERSION_MINOR 1
/// The third component of the version.
#define EVCO_VERSION_PATCH 0

#define EVCO_DETAIL_QUOTE_VERSION(major, minor, patch) #major "." #minor "." #patch
#define EVCO_DETAIL_VERSION(major, minor, patch) EVCO_DETAIL_QUOTE_VERSION(major, minor, patch)

/// The version as a string literal: "MAJOR.MINOR.PATCH".
#define EVCO_VERSION EVCO_DETAIL_VERSION(EVCO_VERSION_MAJOR, EVCO_VERSION_MINOR, EVCO_VERSION_PATCH)
