/// @file
/// Chapter 04's runtime with everything that this chapter adds.
#pragma once

#include <corobook/detail/runtime.hpp>
#include <corobook/run_options.hpp>

#include <memory>
#include <mutex>

namespace corobook::detail {

/// How other threads reach a runtime that may have ended.
struct RuntimeDoor {
  std::mutex mutex;            ///< Held while #runtime is used or changed.
  Runtime* runtime = nullptr;  ///< Null after the end.
};

/// What run() makes.
class SupervisedRuntime final : public Runtime {
 public:
  /// Sets a run up as `options` say.
  explicit SupervisedRuntime(const RunOptions& options);
  ~SupervisedRuntime() override;

  /// The door that every RuntimeHandle to this run shares.
  [[nodiscard]] const std::shared_ptr<RuntimeDoor>& door() const noexcept { return door_; }

 private:
  std::shared_ptr<RuntimeDoor> door_ = std::make_shared<RuntimeDoor>();
};

}  // namespace corobook::detail
