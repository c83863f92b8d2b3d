#pragma once

#include "backends/gpu/context.hpp"

namespace nearkin::gpu {

// A workspace is `fixed` bytes, and `per_hit` for each hit that a round has room for.
struct WorkspaceBytes {
  std::size_t fixed;
  std::size_t per_hit;
};

WorkspaceBytes workspace_bytes(const Context& context);

// `capacity` is in hits, and at least `kTilePairs`.
std::unique_ptr<Workspace> make_workspace(const Context& context, std::int64_t capacity);

}  // namespace nearkin::gpu
