# Included by the sanitizers' builds, where standard headers would take a third of the compile time.
# The release build goes without, and so finds any #include that is missing.

function(nearkin_precompile)
  foreach(target nearkin nearkin_commands)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional>
      <span> <stop_token> <variant> <vector> <fmt/format.h>)
  endforeach()
  # xxHash's forced inlining does not compile at -Og.
  target_compile_definitions(nearkin PRIVATE XXH_NO_INLINE_HINTS=1)
endfunction()
cmake_language(DEFER CALL nearkin_precompile)
