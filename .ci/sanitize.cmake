# Included by the sanitizer build, where standard headers would take a third of the compile time.
# The release build goes without, and so finds any #include that is missing.
function(nearkin_precompile)
  foreach(target nearkin nearkin_cli)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional>
      <span> <stop_token> <variant> <vector> <fmt/format.h>)
  endforeach()
  # Files with instruction sets of their own cannot use it, which is no fault.
  target_compile_options(nearkin PRIVATE -Wno-invalid-pch)
endfunction()
cmake_language(DEFER CALL nearkin_precompile)
