# Included by the sanitizer build, where standard headers would take a third of the compile time.
# The release build goes without, and so finds any #include that is missing.
# Files with instruction sets of their own cannot use the header, which is no fault.
set(CMAKE_PCH_WARN_INVALID OFF)

function(nearkin_precompile)
  foreach(target nearkin nearkin_cli)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional>
      <span> <stop_token> <variant> <vector> <fmt/format.h>)
  endforeach()
  # xxHash's forced inlining does not compile at -Og.
  target_compile_definitions(nearkin PRIVATE XXH_NO_INLINE_HINTS=1)
endfunction()
cmake_language(DEFER CALL nearkin_precompile)
