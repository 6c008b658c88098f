# evco_enable_static_checks(<target>...)
#
# Runs evco's static checks before each C++ source file of the targets is compiled. A finding fails
# the build. The cache variable EVCO_CLANG_TIDY selects the clang-tidy executable.
#
# The checks are in static_checks/: next to this file when it is installed, and next to this file's
# directory in the source tree.
include_guard(GLOBAL)

function(evco_enable_static_checks first_target)
  find_file(evco_static_checks_runner run
    PATHS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/.."
    PATH_SUFFIXES static_checks
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)

  find_program(EVCO_CLANG_TIDY NAMES clang-tidy-22 clang-tidy DOC "clang-tidy 22 or later")
  execute_process(COMMAND "${EVCO_CLANG_TIDY}" --version OUTPUT_VARIABLE version_text ERROR_QUIET)
  if(NOT version_text MATCHES "version ([0-9]+)" OR CMAKE_MATCH_1 LESS 22)
    set(rejected_path "${EVCO_CLANG_TIDY}")
    # The next configure step searches again.
    unset(EVCO_CLANG_TIDY CACHE)
    message(FATAL_ERROR
      "evco_enable_static_checks: EVCO_CLANG_TIDY (${rejected_path}) must be clang-tidy 22 or "
      "later. Install it (Debian: apt-get install clang-tidy-22) or pass -DEVCO_CLANG_TIDY=<path>.")
  endif()

  # A launcher composes with an existing one, such as ccache, and leaves CXX_CLANG_TIDY to the
  # project's own clang-tidy configuration.
  foreach(target IN LISTS ARGV)
    if(NOT TARGET "${target}")
      message(FATAL_ERROR "evco_enable_static_checks: target (${target}) does not exist")
    endif()
    get_property(existing_launcher TARGET "${target}" PROPERTY CXX_COMPILER_LAUNCHER)
    set_property(TARGET "${target}" PROPERTY CXX_COMPILER_LAUNCHER
      env "EVCO_CLANG_TIDY=${EVCO_CLANG_TIDY}"
      bash "${evco_static_checks_runner}" --compile "--compiler=${CMAKE_CXX_COMPILER}"
      ${existing_launcher})
  endforeach()
endfunction()
