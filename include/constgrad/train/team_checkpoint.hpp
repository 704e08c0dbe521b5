// Checkpoints of a team. Every rank calls these, and only the first touches the file, so the others need not see it.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <filesystem>
#include <span>
#include <string>

#include "constgrad/io/checkpoint.hpp"
#include "constgrad/run/team.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

template <Model M, AnyOptimizer O>
void save_checkpoint(const AnyTeam auto& team, const M& model, const O& optimizer, Random random,
                     const std::filesystem::path& path, const std::string& run = {}) {
  detail::together(team, [&] {
    if (team.rank() == 0) constgrad::save_checkpoint(model, optimizer, random, path, run);
  });
}

/// Loads the checkpoint if there is one, and gives every rank the first's model, optimizer and generator.
template <Model M, AnyOptimizer O>
void resume(const AnyTeam auto& team, M& model, O& optimizer, Random& random, const std::filesystem::path& path,
            const std::string& run = {}) {
  detail::together(team, [&] {
    if (team.rank() == 0 && std::filesystem::exists(path))
      constgrad::load_checkpoint(model, optimizer, random, path, run);
  });
  detail::broadcast_each(team, model, optimizer, random);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
