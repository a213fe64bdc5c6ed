#pragma once

#include <filesystem>
#include <functional>

namespace ovl::cli {

/// A signal to stop still ends the tool, but first removes its unfinished files beside `output`.
/// Call it before any other thread starts.
void clean_up_on_signals(const std::filesystem::path& output);

/// Such a signal waits until `work` has ended, or has been unwound by `unwind_if_interrupted`.
void run_with_signals_deferred(const std::function<void()>& work);
void unwind_if_interrupted();

}  // namespace ovl::cli
