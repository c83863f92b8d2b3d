add_executable(array_operations ${PROJECT_SOURCE_DIR}/examples/array_operations.cpp)
target_link_libraries(array_operations PRIVATE nearkin)
add_test(NAME example_array_operations COMMAND array_operations)

# A page's `cpp` blocks run as the body of one function. Those marked `c++` need a GPU, and do not.
configure_file(${PROJECT_SOURCE_DIR}/examples/sample.svm . COPYONLY)
foreach(page cpp array-operations)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REPLACE "```cpp\n" "*/\n" text "${text}")
  string(REGEX REPLACE "(\\*/\n[^`]*)```" "\\1/*" text "${text}")
  file(CONFIGURE OUTPUT ${page}.cpp @ONLY CONTENT
    "#include <iostream>\n#include <nearkin/nearkin.hpp>\nint main() {\n#line 1 \"@path@\"\n/*@text@*/\n}\n")
  add_executable(manual_${page} ${CMAKE_CURRENT_BINARY_DIR}/${page}.cpp)
  target_compile_options(manual_${page} PRIVATE -O0 -Wno-unused)
  target_link_libraries(manual_${page} PRIVATE nearkin)
  add_test(NAME manual_${page} COMMAND manual_${page})
endforeach()
