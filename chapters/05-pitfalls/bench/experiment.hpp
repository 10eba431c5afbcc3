// For benchmarks that run once, in another process, and time themselves.
#pragma once

#include <benchmark/benchmark.h>
#include <common/child.hpp>

#include <sstream>
#include <stdexcept>
#include <string>

namespace book {

inline void once(benchmark::internal::Benchmark* experiment) {
  experiment->Iterations(1)->UseManualTime();
}

/// What a child printed, to read its figures from. Throws if it failed.
inline std::istringstream figures_of(const common::ChildResult& child) {
  if (!child.succeeded()) {
    throw std::runtime_error("the child " + child.ending() + ": " + child.output);
  }
  std::istringstream figures(child.output);
  figures.exceptions(std::ios::failbit);
  return figures;
}

/// Whether this build has the Go peer. If not, the benchmark is skipped with the reason.
inline bool have_go([[maybe_unused]] benchmark::State& state) {
#ifdef COROBOOK_GO_VERSION
  return true;
#else
  state.SkipWithError("Go was not found (Debian: golang-go)");
  return false;
#endif
}

inline common::CommandLine go_peer(const common::CommandLine& arguments) {
  return common::built_program("peers/go-peer", arguments);
}

}  // namespace book
