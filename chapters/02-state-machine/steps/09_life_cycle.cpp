// Two computations go through every change of the life cycle. One waits for a message, and the
// other waits for the first to end.

#include "resumable.hpp"

#include <corobook/detail/life_cycle.hpp>

#include <cstdio>
#include <deque>
#include <string_view>
#include <vector>

namespace {

using corobook::detail::LifeCycle;
using corobook::detail::State;

struct Job : LifeCycle {
  explicit Job(const char* title) : name(title) {}
  virtual ~Job() = default;
  // Runs until it suspends, and says which state it is in now.
  virtual State resume() = 0;

  const char* name;
  std::vector<Job*> waiters;  // Whom to tell when this job is done.
};

void change(Job& job, State next, const char* why) {
  std::printf("%-7s %-7s -> %-7s  %s\n", job.name, name_of(job.state()).data(),
              name_of(next).data(), why);
  std::fflush(stdout);
  job.change_to(next);
}

class Centre {
 public:
  void make_ready(Job& job, const char* why) {
    change(job, State::ready, why);
    ready_.push_back(&job);
  }

  void run_until_idle() {
    while (!ready_.empty()) {
      Job& job = *ready_.front();
      ready_.pop_front();
      change(job, State::running, "resumed");
      switch (job.resume()) {
        case State::ready: make_ready(job, "yields"); break;
        case State::waiting: change(job, State::waiting, "cannot go on"); break;
        default:
          change(job, State::done, "ends");
          for (Job* waiter : job.waiters) make_ready(*waiter, "woken: what it waited for is done");
      }
    }
  }

 private:
  std::deque<Job*> ready_;
};

class Reader final : public Job {
 public:
  explicit Reader(const bool& arrived) : Job("reader"), arrived_(arrived) {}

  State resume() override {
    BEGIN_RESUMABLE;
    while (!arrived_) SUSPEND(State::waiting);
    SUSPEND(State::ready);  // Half-way through a long message, it lets others run.
    END_RESUMABLE;
    return State::done;
  }

 private:
  const bool& arrived_;
  int line_ = 0;
};

class Parent final : public Job {
 public:
  explicit Parent(Job& child) : Job("parent"), child_(child) {}

  State resume() override {
    if (child_.state() == State::done) return State::done;
    child_.waiters.push_back(this);
    return State::waiting;
  }

 private:
  Job& child_;
};

}  // namespace

int main(int argc, char** argv) {
  const bool wake_twice = argc == 2 && std::string_view(argv[1]) == "--wake-twice";
  if (argc > 1 && !wake_twice) {
    std::fprintf(stderr, "unknown argument '%s': the only one is --wake-twice\n", argv[argc - 1]);
    return 2;
  }
  bool arrived = false;
  Reader reader(arrived);
  Parent parent(reader);
  Centre centre;
  centre.make_ready(reader, "started");
  centre.make_ready(parent, "started");
  centre.run_until_idle();

  arrived = true;
  centre.make_ready(reader, "woken: a message has come");
  if (wake_twice) centre.make_ready(reader, "woken: its deadline has passed");
  centre.run_until_idle();
  return reader.state() == State::done && parent.state() == State::done ? 0 : 1;
}
