# nearkin_embed(<name> <file>...) makes the header "embedded/<name>.hpp" for the library. It holds
# each file's text in namespace `nearkin::embedded::<name>`: `exact_tile.cl` becomes `kExactTile`.
# Editing one of the files makes the next build configure again.
function(nearkin_embed name)
  set(text "#pragma once\n\n#include <string_view>\n\nnamespace nearkin::embedded::${name} {\n")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    cmake_path(GET path FILENAME file)
    cmake_path(GET path STEM stem)
    set(constant k)
    string(REPLACE "_" ";" words ${stem})
    foreach(word IN LISTS words)
      string(SUBSTRING ${word} 0 1 initial)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${initial} initial)
      string(APPEND constant ${initial}${rest})
    endforeach()
    file(READ ${path} source)
    # With #line, a build log points into the file and not into the joined sources.
    string(APPEND text "\ninline constexpr std::string_view ${constant} = "
                       "R\"embedded(#line 1 \"${file}\"\n${source})embedded\";\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  string(APPEND text "\n}\n")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.hpp CONTENT "@text@" @ONLY)
  # On nvcc's command line, the folder would keep ccache from sharing objects between builds.
  target_include_directories(nearkin SYSTEM PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:${PROJECT_BINARY_DIR}/generated>)
endfunction()
