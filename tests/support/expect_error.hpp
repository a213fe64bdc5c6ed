#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "openvino_like/exception.hpp"

namespace ovl::test {

testing::AssertionResult throws(const std::function<void()>& action, ErrorCode code,
                                std::string_view text);

}  // namespace ovl::test

/// Expects an ovl::Exception with this ErrorCode, whose message contains `text`.
#define EXPECT_ERROR(code, text, ...) \
  EXPECT_TRUE(                        \
      ovl::test::throws([&] { static_cast<void>((__VA_ARGS__)); }, ovl::ErrorCode::code, text))
