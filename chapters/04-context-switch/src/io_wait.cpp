#include <corobook/detail/io_wait.hpp>

#include <corobook/cancel.hpp>
#include <corobook/this_fiber.hpp>
#include <corobook/wait_descriptor.hpp>

#include <vector>

namespace corobook::detail {
namespace {

// A fiber whose socket is always ready would never wait, and so never let another run.
constexpr std::uint8_t calls_before_yield = 32;

std::error_code error_for(Outcome outcome) {
  switch (outcome) {
    case Outcome::timed_out: return std::make_error_code(std::errc::timed_out);
    case Outcome::closed: return std::make_error_code(std::errc::bad_file_descriptor);
    case Outcome::cancelled: return std::make_error_code(std::errc::operation_canceled);
    default: return {};
  }
}

struct RawWait {
  IoRecord* record = nullptr;
  Waiter waiter;
};

void wait_for_one(const char* operation, pollfd descriptor, std::error_code& error,
                  Timeout timeout) {
  current_fiber(operation).throw_if_cancelled();
  error = descriptor.fd < 0 ? std::make_error_code(std::errc::bad_file_descriptor)
                            : wait_for_any({&descriptor, 1}, timeout.deadline());
  if (error == std::errc::operation_canceled) throw Cancelled{};
  if (error == std::errc::timed_out && ::poll(&descriptor, 1, 0) > 0) error.clear();
}

}  // namespace

std::error_code wait_for_any(std::span<const pollfd> descriptors, TimePoint deadline) {
  Fiber& fiber = current_fiber("waiting for a descriptor");
  std::vector<RawWait> waits(descriptors.size());  // On the heap: the stack may be copied away.
  for (std::size_t index = 0; index < waits.size(); ++index) {
    if (descriptors[index].fd >= 0) waits[index].record = &IoRecord::of(descriptors[index].fd);
  }

  if (waits.size() == 1 && waits[0].record != nullptr) {
    const bool writes = (descriptors[0].events & POLLOUT) != 0;
    fiber.begin_wait(writes ? WaitReason::writable : WaitReason::readable, waits[0].record);
  } else {
    fiber.begin_wait(waits.empty() ? WaitReason::sleep : WaitReason::descriptors, nullptr);
  }
  std::error_code error;
  for (std::size_t index = 0; index < waits.size(); ++index) {
    if (waits[index].record == nullptr) continue;
    waits[index].waiter.task = &fiber;
    const auto events = static_cast<std::uint16_t>(descriptors[index].events);
    if (auto refused = waits[index].record->enlist_raw(waits[index].waiter, events))
      error = refused;
  }
  const Outcome outcome = fiber.park(deadline);
  for (RawWait& wait : waits) {
    if (wait.record != nullptr) wait.record->delist(wait.waiter);
  }
  return error ? error : error_for(outcome);
}

IoOperation::IoOperation(const char* operation, const WatchedDescriptor& descriptor,
                         Direction direction, TimePoint deadline)
    : fiber_(current_fiber(operation)),
      record_(descriptor.record()),
      fd_(descriptor.get()),
      generation_(descriptor.generation()),
      direction_(direction),
      deadline_(deadline) {
  fiber_.throw_if_cancelled();
  if (++fiber_.busy_calls > calls_before_yield) {
    fiber_.busy_calls = 0;
    yield();
  }
}

std::error_code IoOperation::wait() {
  fiber_.begin_wait(direction_ == Direction::read ? WaitReason::readable : WaitReason::writable,
                    record_);
  const std::error_code error = record_->enlist(fiber_, generation_, direction_);
  const Outcome outcome = fiber_.park(deadline_);
  record_->delist(fiber_.waiter);
  if (outcome == Outcome::cancelled) throw Cancelled{};
  return error ? error : error_for(outcome);
}

}  // namespace corobook::detail

namespace corobook {

void wait_readable(int fd, std::error_code& error, Timeout timeout) {
  detail::wait_for_one("wait_readable()", {fd, POLLIN, 0}, error, timeout);
}

void wait_writable(int fd, std::error_code& error, Timeout timeout) {
  detail::wait_for_one("wait_writable()", {fd, POLLOUT, 0}, error, timeout);
}

void wait_readable(int fd, Timeout timeout) {
  std::error_code error;
  wait_readable(fd, error, timeout);
  if (error) detail::throw_error(error, "cannot wait to read descriptor " + std::to_string(fd));
}

void wait_writable(int fd, Timeout timeout) {
  std::error_code error;
  wait_writable(fd, error, timeout);
  if (error) detail::throw_error(error, "cannot wait to write descriptor " + std::to_string(fd));
}

}  // namespace corobook
