#pragma once

/// Marks what the shared libraries export. Everything else in them is hidden.
#define OVL_API __attribute__((visibility("default")))
