// A whole event loop: a ready queue, descriptors and timers, with nothing from the runtime.
//
// Invariant: an unfinished task that is not running is in exactly one place. It is in the ready
// queue, or the kernel holds its address, or it is among the sleepers.
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

long checked(long result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::abort();
}

class TinyLoop;

struct Task {
  virtual ~Task() = default;
  virtual void resume(TinyLoop& loop) = 0;
};

class TinyLoop {
 public:
  ~TinyLoop() { ::close(epoll_); }

  void schedule(Task& task) { ready_.push_back(&task); }

  void sleep_for(Task& task, Clock::duration delay) {
    sleepers_.emplace(Clock::now() + delay, &task);
  }

  void wait_readable(Task& task, int fd) {
    epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.ptr = &task}};
    if (::epoll_ctl(epoll_, EPOLL_CTL_MOD, fd, &event) != 0) {
      checked(::epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    }
    ++readers_;
  }

  void run() {
    while (!ready_.empty() || readers_ > 0 || !sleepers_.empty()) {
      wake_readers();
      wake_sleepers();
      for (int budget = 64; budget > 0 && !ready_.empty(); --budget) {
        Task* task = ready_.front();
        ready_.pop_front();
        task->resume(*this);
      }
    }
  }

 private:
  [[nodiscard]] int timeout_ms() const {
    if (!ready_.empty()) return 0;     // There is work: only look.
    if (sleepers_.empty()) return -1;  // Only a descriptor can make work: sleep for ever.
    const Clock::duration left = std::max(sleepers_.begin()->first - Clock::now(), 0ns);
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }

  void wake_readers() {
    std::array<epoll_event, 64> events{};
    const int count = ::epoll_wait(epoll_, events.data(), events.size(), timeout_ms());
    if (count < 0 && errno != EINTR) checked(count, "epoll_wait");
    for (int index = 0; index < count; ++index) {
      schedule(*static_cast<Task*>(events[index].data.ptr));
      --readers_;
    }
  }

  void wake_sleepers() {
    const auto end = sleepers_.upper_bound(Clock::now());
    for (auto each = sleepers_.begin(); each != end; each = sleepers_.erase(each)) {
      schedule(*each->second);
    }
  }

  std::deque<Task*> ready_;
  std::multimap<Clock::time_point, Task*> sleepers_;
  int readers_ = 0;
  int epoll_ = static_cast<int>(checked(::epoll_create1(0), "epoll_create1"));
};

// Writes a letter to a pipe every 50 ms, and then closes it.
struct Writer : Task {
  void resume(TinyLoop& loop) override {
    if (letter > 'c') {
      std::puts("writer: closing");
      ::close(fd);
      return;
    }
    std::printf("writer: sending %c\n", letter);
    checked(::write(fd, &letter, 1), "write");
    ++letter;
    loop.sleep_for(*this, 50ms);
  }

  int fd = -1;
  char letter = 'a';
};

struct Reader : Task {
  void resume(TinyLoop& loop) override {
    char letter = 0;
    ssize_t count = 0;
    while ((count = ::read(fd, &letter, 1)) > 0) std::printf("reader: got %c\n", letter);
    if (count < 0 && errno == EAGAIN) return loop.wait_readable(*this, fd);
    checked(count, "read");
    std::puts("reader: end of file");
    ::close(fd);
  }

  int fd = -1;
};

}  // namespace

int main() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_NONBLOCK), "pipe2");
  Reader reader;
  Writer writer;
  reader.fd = ends[0];
  writer.fd = ends[1];

  TinyLoop loop;
  loop.schedule(reader);
  loop.schedule(writer);
  loop.run();
}
