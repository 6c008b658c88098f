# Checks of the compiler and its flags.

# Sets `result` to the output of a failed compilation of `source`, or to "" if it compiles.
function(evco_get_compile_error result source)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(CMAKE_TRY_COMPILE_CONFIGURATION "${CMAKE_BUILD_TYPE}")
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  try_compile(is_compiled SOURCE_FROM_VAR check.cc source NO_CACHE OUTPUT_VARIABLE output
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED OFF)
  if(is_compiled)
    set(output "")
  endif()
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Fails with the message of compiler_check.h if that header rejects the compiler.
function(evco_check_compiler)
  evco_get_compile_error(error
    "#include \"${PROJECT_SOURCE_DIR}/runtime/base/detail/compiler_check.h\"\n")
  if(error MATCHES "evco requires [^:'\n]*")
    message(FATAL_ERROR "${CMAKE_MATCH_0} The compiler is ${CMAKE_CXX_COMPILER} "
      "(${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}). To select another, set CXX and "
      "configure with --fresh.")
  endif()
endfunction()

# Sets `result` to 1 if the preprocessor expression `condition` is true, and otherwise to 0.
function(evco_evaluate_condition result condition)
  evco_get_compile_error(error "#include <version>\n#if !(${condition})\n#error\n#endif\n")
  string(COMPARE EQUAL "${error}" "" is_true)
  set(${result} ${is_true} PARENT_SCOPE)
endfunction()
