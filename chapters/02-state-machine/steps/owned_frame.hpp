// Ownership of a C++20 coroutine's frame, and a way to learn its size.
#pragma once

#include <coroutine>
#include <cstddef>
#include <new>
#include <utility>

namespace book {

// A coroutine handle is a bare pointer. This is to it what Descriptor is to a descriptor.
template <class Promise>
class OwnedFrame {
 public:
  using Handle = std::coroutine_handle<Promise>;

  explicit OwnedFrame(Promise& promise) : handle_(Handle::from_promise(promise)) {}
  OwnedFrame(OwnedFrame&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  OwnedFrame& operator=(OwnedFrame&& other) noexcept {
    OwnedFrame old(std::move(other));
    std::swap(handle_, old.handle_);
    return *this;
  }
  ~OwnedFrame() {
    if (handle_) handle_.destroy();
  }

  const Handle* operator->() const { return &handle_; }
  Handle operator*() const { return handle_; }

 private:
  Handle handle_;
};

// A base for promises. `sizeof` cannot measure a frame, but the compiler has to tell the promise's
// operator new how much it wants.
struct MeasuredPromise {
  static inline thread_local std::size_t latest_frame_size = 0;
  static inline thread_local std::size_t frames_allocated = 0;

  // Not inlined, or GCC may see one half of the pair and warn that the two do not match.
  [[gnu::noinline]] static void* operator new(std::size_t size) {
    latest_frame_size = size;
    ++frames_allocated;
    return ::operator new(size);
  }
  [[gnu::noinline]] static void operator delete(void* frame) { ::operator delete(frame); }
};

}  // namespace book
