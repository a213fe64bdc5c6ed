// A program that does not link the SDK. It opens two copies of it, as two Python packages that
// each carry one would, and closes them while threads that used them live on.
// Usage: guest_host RUNTIME CPU_PLUGIN GUEST

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <latch>
#include <thread>
#include <vector>

#include "support/temporary_folder.hpp"

namespace {

namespace fs = std::filesystem;

void require(bool holds, const char* what) {
  if (!holds) {
    std::cerr << "Failed: " << what << '\n';
    _exit(1);
  }
}

/// The runtime under a name of its own, with its plugin and a guest that needs that name.
class Copy {
 public:
  Copy(char** files, char letter) {
    const auto renamed = [letter](std::string text) {
      constexpr std::string_view kName = "libopenvino_like_runtime.so";
      for (std::size_t at = 0; (at = text.find(kName, at)) != std::string::npos;) {
        text[at + kName.find('r')] = letter;
      }
      return text;
    };
    for (int k = 0; k < 3; ++k) {
      paths_.push_back(folder_.write(renamed(fs::path(files[k]).filename()),
                                     renamed(ovl::test::content_of(files[k]))));
    }
  }

  void open() {
    for (const fs::path& path : {paths_[0], paths_[2]}) {
      handles_.push_back(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
      require(handles_.back() != nullptr, path.c_str());
    }
  }

  const void* work() const {
    return reinterpret_cast<const void* (*)()>(dlsym(handles_.back(), "work"))();
  }

  void close() {
    for (; !handles_.empty(); handles_.pop_back()) {
      require(dlclose(handles_.back()) == 0, "dlclose");
    }
  }

 private:
  ovl::test::TemporaryFolder folder_;
  std::vector<fs::path> paths_;
  std::vector<void*> handles_;
};

}  // namespace

int main(int argc, char** argv) {
  require(argc == 4, "three arguments");
  Copy first(argv + 1, 'a');
  Copy second(argv + 1, 'b');
  for (int turn = 0; turn < 3; ++turn) {
    first.open();
    second.open();
    std::latch worked(1);
    std::latch closed(1);
    const std::jthread survivor([&] {
      require(second.work() != nullptr && first.work() != nullptr, "work on a thread");
      worked.count_down();
      closed.wait();
    });
    const void* const runtime = first.work();
    require(runtime != nullptr && runtime != second.work(), "two separate runtimes");
    worked.wait();
    first.close();
    require(second.work() != nullptr, "work after the other copy is closed");
    second.close();
    closed.count_down();
  }
  // The fork handlers of both copies must still be there to run.
  if (fork() == 0) {
    _exit(0);
  }
  int status = -1;
  wait(&status);
  require(status == 0, "a fork");
}
