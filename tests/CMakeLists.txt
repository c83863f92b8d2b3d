nearkin_require_package(GTest test)

# One program per area, so that a change relinks little. Tests may use the library's own headers.
function(nearkin_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE nearkin fmt::fmt GTest::gmock GTest::gtest_main)
endfunction()

# The cases of `program` that match `filter`. If none could run here, ctest lists it as skipped.
function(nearkin_add_test name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES
    SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests.\n\\[  SKIPPED")
endfunction()

# For cases that spend their time in the library: compiling them is the larger cost.
function(nearkin_compile_quickly target)
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} PRIVATE <gmock/gmock.h> <nearkin/nearkin.hpp> <random>)
endfunction()

add_subdirectory(graph)

add_subdirectory(kernels)

add_subdirectory(ops)

add_subdirectory(platform)

add_subdirectory(io)

add_subdirectory(docs)
