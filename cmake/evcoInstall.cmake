# The install rules, and the generated files for find_package and pkg-config.

set(evco_compiler_check_header runtime/base/detail/compiler_check.h)
if(EVCO_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(evco_package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/evco")
endif()

# Installs `target`, the headers in the list `files`, its export and its pkg-config file.
# `libraries` lists the targets of evco that it links, and `dependencies` the other libraries.
function(evco_install_library target description files libraries dependencies)
  get_property(name TARGET ${target} PROPERTY EXPORT_NAME)
  list(FILTER files INCLUDE REGEX "\\.h$")
  list(REMOVE_ITEM files ${evco_compiler_check_header})
  foreach(header IN LISTS files)
    cmake_path(GET header PARENT_PATH directory)
    install(FILES ${header} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/evco/${directory}")
  endforeach()
  install(TARGETS ${target} EXPORT evco_${name} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT evco_${name} NAMESPACE evco:: FILE ${name}-targets.cmake
    DESTINATION "${evco_package_directory}")

  # evcoConfig.cmake imports each library after those that it links.
  list(TRANSFORM libraries REPLACE "^evco_" "" OUTPUT_VARIABLE library_names)
  set(import "_evco_import(${name} \"${library_names}\" \"${dependencies}\")\n")
  get_property(imports DIRECTORY PROPERTY EVCO_IMPORTS)
  if(libraries)
    set_property(DIRECTORY PROPERTY EVCO_IMPORTS "${imports}${import}")
    set_property(DIRECTORY APPEND PROPERTY EVCO_INSTALLED_COMPONENTS ${name})
  else()
    set_property(DIRECTORY PROPERTY EVCO_IMPORTS "${import}${imports}")
  endif()

  evco_find_dependencies(${dependencies})
  list(TRANSFORM libraries REPLACE "_" "-")
  list(TRANSFORM libraries APPEND " = ${PROJECT_VERSION}")
  list(APPEND libraries ${evco_dependency_pc_requires})
  list(JOIN libraries ", " pc_requires)
  list(JOIN evco_dependency_pc_libs " " pc_libs)
  string(REPLACE "_" "-" pc_name ${target})
  # Relative to the .pc file, so that the prefix can be moved.
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
    BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}" OUTPUT_VARIABLE pc_includedir)
  configure_file(cmake/evco.pc.in ${pc_name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${pc_name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# Installs compiler_check.h with additional checks, which reject flags that are incompatible with
# the installed binaries.
function(evco_install_compiler_check)
  evco_evaluate_condition(has_cxx11_abi "_GLIBCXX_USE_CXX11_ABI")
  evco_evaluate_condition(has_debug_mode "defined(_GLIBCXX_DEBUG)")
  evco_evaluate_condition(has_libstdcxx "defined(__GLIBCXX__)")
  evco_evaluate_condition(has_thread_sanitizer "__has_feature(thread_sanitizer)")
  file(READ ${evco_compiler_check_header} compiler_check)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${evco_compiler_check_header})
  configure_file(cmake/compiler_check.h.in compiler_check.h @ONLY)
  cmake_path(GET evco_compiler_check_header PARENT_PATH directory)
  install(FILES "${PROJECT_BINARY_DIR}/compiler_check.h"
    DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/evco/${directory}")
endfunction()

# Installs the files that belong to no single library.
function(evco_install_package)
  evco_install_compiler_check()
  get_property(imports DIRECTORY PROPERTY EVCO_IMPORTS)
  get_property(installed_components DIRECTORY PROPERTY EVCO_INSTALLED_COMPONENTS)
  list(JOIN installed_components ", " installed_components)
  configure_file(cmake/evcoConfig.cmake.in evcoConfig.cmake @ONLY)
  # Before 1.0, each minor version may change the API.
  write_basic_package_version_file(evcoConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES
    "${PROJECT_BINARY_DIR}/evcoConfig.cmake"
    "${PROJECT_BINARY_DIR}/evcoConfigVersion.cmake"
    cmake/evcoDependencies.cmake
    cmake/evcoStaticChecks.cmake
    DESTINATION "${evco_package_directory}")
  install(FILES static_checks/checks.yaml DESTINATION "${evco_package_directory}/static_checks")
  install(PROGRAMS static_checks/run DESTINATION "${evco_package_directory}/static_checks")
  install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/evco")
endfunction()
