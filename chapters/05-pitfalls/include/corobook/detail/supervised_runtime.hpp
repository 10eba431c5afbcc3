/// @file
/// Chapter 04's runtime with everything that this chapter adds.
#pragma once

#include <corobook/detail/runtime.hpp>
#include <corobook/run_options.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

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

  /// Writes `line` to this run's log. Any thread.
  void log(std::string line) noexcept;
  /// corobook::state_table(), for a fiber on `here`.
  std::string state_table(const WorkerState& here);
  void warn(const ControlBlock& block, std::string_view message) noexcept override;

 private:
  struct Diagnostics;

  void on_start(std::size_t index) noexcept override;
  void on_turn(std::size_t index) noexcept override;
  void on_end(std::size_t index) noexcept override;
  std::exception_ptr describe_stall() override;

  std::unique_ptr<Diagnostics> diagnostics_;
  std::shared_ptr<RuntimeDoor> door_ = std::make_shared<RuntimeDoor>();
};

}  // namespace corobook::detail
