// The `ovl` tool's command line.

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "cli/commands.hpp"

namespace {

using namespace ovl::cli;

std::map<std::string, ovl::element::Type> floating_point_types() {
  std::map<std::string, ovl::element::Type> types;
  for (const ovl::element::Type type : ovl::element::kAll) {
    if (type.is_real()) {
      types.emplace(type.name(), type);
    }
  }
  return types;
}

int run(int argc, char** argv) {
  CLI::App app("Inspects, converts and compares npy, npz and safetensors files, and lists devices.",
               "ovl");
  app.set_version_flag("--version", OVL_VERSION);
  app.footer("Exit codes: 0 for success, 1 if diff finds a difference, 2 for any error.");
  app.require_subcommand(0, 1);

  const CLI::App* devices =
      app.add_subcommand("devices", "List the devices, and why a plugin has none");

  std::string first;
  bool as_json = false;
  CLI::App* info = app.add_subcommand("info", "List a file's tensors without reading their data");
  info->add_option("FILE", first,
                   "An npy, npz or safetensors file, or a sharded model's index.json")
      ->required();
  info->add_flag("--json", as_json, "Print JSON");

  Conversion conversion;
  std::string type_name;
  const auto types = floating_point_types();
  CLI::App* converter = app.add_subcommand(
      "convert", "Write a file's tensors in another format or type, one at a time");
  converter->add_option("IN", conversion.input, "Any file that info reads")->required();
  converter
      ->add_option("OUT", conversion.output,
                   "Ends in .npy, .npz, .safetensors or .safetensors.index.json")
      ->required();
  converter
      ->add_option("--type", type_name, "The type for floating-point tensors; others keep theirs")
      ->check(CLI::IsMember(types));
  converter->add_flag("--compress", conversion.options.compress,
                      "Deflate the members of an npz file");
  converter
      ->add_option("--shard-size", conversion.options.shard_bytes,
                   "The most for each shard of an index.json (default 5GB)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 60).description(""))
      ->type_name("SIZE");

  std::string second;
  ovl::Tolerance tolerance{.equal_nan = true};
  CLI::App* diff = app.add_subcommand(
      "diff", "Compare two files' tensors: |a - b| <= atol + rtol * |b|, and NaN equals NaN");
  diff->add_option("A", first, "Any file that info reads")->required();
  diff->add_option("B", second, "The file with the expected values")->required();
  diff->add_option("--rtol", tolerance.relative, "The relative tolerance")->capture_default_str();
  diff->add_option("--atol", tolerance.absolute, "The absolute tolerance")->capture_default_str();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kTrouble;
  }
  if (*devices) {
    return list_devices();
  }
  if (*info) {
    return show_info(first, as_json);
  }
  if (*converter) {
    conversion.type = type_name.empty() ? ovl::element::Type() : types.at(type_name);
    return convert(conversion);
  }
  if (*diff) {
    if (!(tolerance.relative >= 0 && tolerance.absolute >= 0)) {
      throw std::runtime_error("--rtol and --atol must be 0 or more.");
    }
    return show_differences(first, second, tolerance);
  }
  std::cerr << app.help();
  return kTrouble;
}

}  // namespace

int main(int argc, char** argv) try {
  const int status = run(argc, argv);
  if (!std::cout.flush()) {
    throw std::runtime_error("cannot write to standard output.");
  }
  return status;
} catch (const std::exception& error) {
  std::cerr << "ovl: " << error.what() << '\n';
  return kTrouble;
}
