# Ways to find a dependency that, where it is missing, stop with the line that installs it.

function(nearkin_stop_for what section)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/packages.txt lines REGEX "^[[a-z0-9]")
  string(REGEX MATCH "\\[${section}\\];([^[]*)" found "${lines}")
  string(REPLACE ";" " " packages "${CMAKE_MATCH_1}")
  string(STRIP "${packages}" packages)
  message(FATAL_ERROR
    "${what} is missing. Add its folder to CMAKE_PREFIX_PATH, or on Debian or Ubuntu run:\n"
    "  sudo apt-get install ${packages}")
endfunction()

# `section` is the part of scripts/packages.txt that has the package.
macro(nearkin_require_package name section)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    nearkin_stop_for(${name} ${section})
  endif()
endmacro()

function(nearkin_require_header folder_variable header)
  find_path(${folder_variable} ${header})
  if(NOT ${folder_variable})
    nearkin_stop_for(${header} build)
  endif()
endfunction()

# For libraries whose own CMake files are missing on some systems, or demand their programs too.
function(nearkin_require_library name header)
  nearkin_require_header(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_LIBRARY)
    nearkin_stop_for(lib${name} build)
  endif()
  add_library(nearkin::${name} UNKNOWN IMPORTED)
  set_target_properties(nearkin::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()
