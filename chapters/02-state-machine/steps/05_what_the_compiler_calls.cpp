// A coroutine whose every hook prints its name, to show the code that the compiler wraps around
// the body.

#include <coroutine>
#include <cstdio>
#include <exception>
#include <new>

namespace {

void in_main(const char* what) { std::printf("%s\n", what); }
void in_hook(const char* what) { std::printf("    %s\n", what); }
void in_body(const char* what) { std::printf("        body: %s\n", what); }

struct Traced {
  struct promise_type {
    static void* operator new(std::size_t size) {
      in_hook("operator new");
      return ::operator new(size);
    }
    static void operator delete(void* frame) {
      in_hook("operator delete");
      ::operator delete(frame);
    }
    Traced get_return_object() {
      in_hook("get_return_object");
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() {
      in_hook("initial_suspend");
      return {};
    }
    std::suspend_always final_suspend() noexcept {
      in_hook("final_suspend");
      return {};
    }
    void return_void() { in_hook("return_void"); }
    void unhandled_exception() { std::terminate(); }
  };

  std::coroutine_handle<promise_type> handle;
};

struct TracedAwaiter {
  [[nodiscard]] bool await_ready() const {
    in_hook("await_ready");
    return false;
  }
  void await_suspend(std::coroutine_handle<> /*self*/) const { in_hook("await_suspend"); }
  void await_resume() const { in_hook("await_resume"); }
};

// Not inlined, so that the compiler cannot leave the allocation out.
[[gnu::noinline]] Traced wait_once() {
  in_body("before co_await");
  co_await TracedAwaiter{};
  in_body("after co_await");
}

}  // namespace

int main() {
  in_main("main calls wait_once()");
  const Traced coroutine = wait_once();
  in_main("main calls resume()");
  coroutine.handle.resume();
  in_main("main calls resume()");
  coroutine.handle.resume();
  const bool done = coroutine.handle.done();
  in_main("main calls destroy()");
  coroutine.handle.destroy();
  return done ? 0 : 1;
}
