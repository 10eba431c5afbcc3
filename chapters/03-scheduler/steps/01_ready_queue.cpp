// The smallest scheduler: a queue of things to resume, and a loop that empties it.
#include <cstdio>
#include <deque>

namespace {

struct Task {
  virtual ~Task() = default;
  virtual void resume() = 0;
};

std::deque<Task*> ready;

void run() {
  while (!ready.empty()) {
    Task* task = ready.front();
    ready.pop_front();
    task->resume();
  }
}

struct Countdown : Task {
  Countdown(const char* its_name, int from) : name(its_name), left(from) {}

  void resume() override {
    std::printf("%s: %d\n", name, left);
    if (--left > 0) ready.push_back(this);  // To yield is to queue yourself and return.
  }

  const char* name;
  int left;
};

}  // namespace

int main() {
  Countdown tea("tea", 3);
  Countdown egg("egg", 1);
  Countdown toast("toast", 2);
  ready = {&tea, &egg, &toast};
  run();
}
