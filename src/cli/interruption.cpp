#include "cli/interruption.hpp"

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "io/temporary_name.hpp"

namespace ovl::cli {
namespace {

namespace fs = std::filesystem;

struct Interrupted {};

std::atomic<bool> is_interrupted{false};
std::mutex deferral;
/// Only for the main thread.
bool defers = false;

}  // namespace

void clean_up_on_signals(const fs::path& output) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (struct sigaction before{};
        sigaction(number, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
      sigaddset(&signals, number);
    }
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, output] {
    int number = 0;
    sigwait(&signals, &number);
    is_interrupted = true;
    deferral.lock();
    std::error_code ignored;
    const std::string prefix = io::temporary_prefix();
    for (const fs::path& target :
         {fs::absolute(output, ignored), fs::weakly_canonical(output, ignored)}) {
      for (fs::directory_iterator file(target.parent_path(), ignored);
           file != fs::directory_iterator(); file.increment(ignored)) {
        if (file->path().filename().string().starts_with(prefix)) {
          fs::remove(file->path(), ignored);
        }
      }
    }
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
  }).detach();
}

void run_with_signals_deferred(const std::function<void()>& work) {
  try {
    const std::scoped_lock lock(deferral);
    defers = true;
    work();
  } catch (const Interrupted&) {
    // Until the signal is raised again.
    pause();
  }
}

void unwind_if_interrupted() {
  if (defers && is_interrupted) {
    throw Interrupted();
  }
}

}  // namespace ovl::cli
