#include "support/expect_error.hpp"

namespace ovl::test {

testing::AssertionResult throws(const std::function<void()>& action, ErrorCode code,
                                std::string_view text) {
  try {
    action();
  } catch (const Exception& error) {
    if (error.code() == code &&
        std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

}  // namespace ovl::test
