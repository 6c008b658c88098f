# Defines evco's library targets.

# Makes <evco/PATH> resolve to PATH. A single link to the source directory could form a cycle.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/evco")
foreach(entry IN ITEMS evco.h version.h runtime net)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${PROJECT_BINARY_DIR}/include/evco/${entry}"
    SYMBOLIC)
endforeach()

# The files that no library has claimed yet, relative to the source directory.
file(GLOB_RECURSE evco_unassigned_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  runtime/*.cc runtime/*.h net/*.cc net/*.h)

# Defines the library `target`, with the alias evco::<name>, from the list `files`.
function(evco_add_library target name files)
  list(FILTER files INCLUDE REGEX "\\.cc$")
  add_library(${target} ${files})
  add_library(evco::${name} ALIAS ${target})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
  target_compile_features(${target} PRIVATE cxx_std_23 INTERFACE cxx_std_20)
  target_compile_options(${target} PRIVATE
    -fno-semantic-interposition "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    SYSTEM ON
    # A static evco can be linked into a shared library.
    POSITION_INDEPENDENT_CODE ON
    # Inline functions in the headers call internal ones, so a shared evco exports every symbol.
    CXX_VISIBILITY_PRESET default
    CXX_SCAN_FOR_MODULES OFF
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    UNITY_BUILD ON
    UNITY_BUILD_MODE GROUP)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  if(NOT EVCO_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  # One translation unit for each top-level directory, as in the Bazel build.
  foreach(file IN LISTS files)
    string(REGEX MATCH "^[^/]+" unity_group "${file}")
    set_source_files_properties("${file}" PROPERTIES UNITY_GROUP ${unity_group})
  endforeach()
endfunction()

# Defines evco::<name> as a target that fails the build of its dependents with `error`.
function(evco_add_unavailable_component name error)
  message(STATUS "${error}")
  add_custom_target(evco_${name}_error
    COMMAND "${CMAKE_COMMAND}" -E echo "error: ${error}" COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
  add_library(evco_${name} INTERFACE)
  add_dependencies(evco_${name} evco_${name}_error)
  add_library(evco::${name} ALIAS evco_${name})
  set_target_properties(evco_${name} PROPERTIES EVCO_ERROR "${error}")
endfunction()

# evco_add_component(<name> <directory> <description>
#                    [COMPONENTS <name>...] [DEPENDENCIES <name>...] [EXCLUDE <regex>])
#
# Defines the optional library evco::<name> from the files in `directory`. COMPONENTS are earlier
# components that it links, and DEPENDENCIES are names that evco_find_dependencies knows.
function(evco_add_component name directory description)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" EXCLUDE "COMPONENTS;DEPENDENCIES")
  set(files ${evco_unassigned_files})
  list(FILTER files INCLUDE REGEX "^${directory}/")
  if(NOT files)
    return()
  endif()
  list(REMOVE_ITEM evco_unassigned_files ${files})
  set(evco_unassigned_files ${evco_unassigned_files} PARENT_SCOPE)
  if(arg_EXCLUDE)
    list(FILTER files EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()

  evco_find_dependencies(${arg_DEPENDENCIES})
  foreach(component IN LISTS arg_COMPONENTS)
    get_property(component_error TARGET evco_${component} PROPERTY EVCO_ERROR)
    string(APPEND evco_dependency_error "${component_error}")
  endforeach()
  if(evco_dependency_error)
    evco_add_unavailable_component(${name} "evco::${name} is unavailable. ${evco_dependency_error}")
    return()
  endif()

  evco_add_library(evco_${name} ${name} "${files}")
  list(TRANSFORM arg_COMPONENTS PREPEND evco_ OUTPUT_VARIABLE libraries)
  list(APPEND libraries evco)
  target_link_libraries(evco_${name} PUBLIC ${libraries} ${evco_dependency_targets})
  if(EVCO_INSTALL)
    evco_install_library(evco_${name} "${description}" "${files}" "${libraries}"
      "${arg_DEPENDENCIES}")
  endif()
endfunction()

# evco_add_core(<description> DEPENDENCIES <name>...)
#
# Defines evco::evco from the files that no component has claimed.
function(evco_add_core description)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" DEPENDENCIES)
  evco_find_dependencies(${arg_DEPENDENCIES})
  if(evco_dependency_error)
    message(FATAL_ERROR "evco: a required library is missing. ${evco_dependency_error}")
  endif()
  foreach(file IN LISTS evco_unassigned_files)
    if(file MATCHES "^([^/]+/[^/]+)/")
      if(EXISTS "${PROJECT_SOURCE_DIR}/${CMAKE_MATCH_1}/BUILD")
        message(FATAL_ERROR "evco_add_core: ${CMAKE_MATCH_1} is a separate library in the Bazel "
          "build, so CMakeLists.txt must pass it to evco_add_component.")
      endif()
    endif()
  endforeach()
  set(files evco.h version.h ${evco_unassigned_files})
  evco_add_library(evco evco "${files}")
  target_link_libraries(evco PUBLIC ${evco_dependency_targets})
  if(EVCO_INSTALL)
    evco_install_library(evco "${description}" "${files}" "" "${arg_DEPENDENCIES}")
  endif()
endfunction()
