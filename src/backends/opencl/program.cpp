#include "backends/opencl/program.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include "backends/opencl/runtime.hpp"

namespace nearkin::opencl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestLength = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// Empty for a user without a home.
fs::path cache_entry(cl_device_id device, const std::string& source, const std::string& options) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  fs::path root = variable("XDG_CACHE_HOME");
  if (!root.is_absolute()) root = variable("HOME") / ".cache";
  if (!root.is_absolute()) return {};
  std::string key = source + '\0' + options;
  for (const int name : {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    key += '\0' + property<std::string>(device, name);
  }
  return root / "nearkin" / "opencl" / digest(key);
}

// An entry is the binary's digest and then the binary, since drivers crash on a damaged one.
std::string load(const fs::path& entry) {
  std::ifstream file(entry, std::ios::binary);
  std::string expected(kDigestLength, '\0');
  if (!file.read(expected.data(), kDigestLength)) return {};
  std::string binary(std::istreambuf_iterator<char>(file), {});
  return digest(binary) == expected ? binary : std::string();
}

// A cache that cannot be written costs only time.
void store(const fs::path& entry, const std::string& binary) {
  std::error_code ignored;
  fs::create_directories(entry.parent_path(), ignored);
  const fs::path draft = fmt::format("{}.{:x}", entry.string(), std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << digest(binary) << binary;
  file.close();
  if (file) fs::rename(draft, entry, ignored);
  fs::remove(draft, ignored);
}

// A caller's context may have more devices than the one that the program was built for.
std::string binary_of(cl_program program) {
  const auto sizes =
      query_list<std::size_t>(api().GetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  if (sizes.size() != 1 || sizes[0] == 0) return {};
  std::string binary(sizes[0], '\0');
  char* address = binary.data();
  check(api().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(address),
                             static_cast<void*>(&address), nullptr),
        "saving a program");
  return binary;
}

// Null if the driver refuses it.
Owned<cl_program> from_binary(cl_context context, cl_device_id device, const std::string& binary,
                              const std::string& options) {
  if (binary.empty()) return nullptr;
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      api().CreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr));
  if (program &&
      api().BuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr) != 0) {
    program.reset();
  }
  return program;
}

Owned<cl_program> from_source(cl_context context, cl_device_id device, const std::string& source,
                              const std::string& options) {
  const char* text = source.c_str();
  auto program =
      create("creating a program", api().CreateProgramWithSource, context, 1, &text, nullptr);
  const cl_int status =
      api().BuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    throw Error(fmt::format("OpenCL could not build kernels for {} with \"{}\": error {}\n{}",
                            property<std::string>(device, CL_DEVICE_NAME), options, status,
                            query<std::string>(api().GetProgramBuildInfo, program.get(), device,
                                               CL_PROGRAM_BUILD_LOG)));
  }
  return program;
}

}  // namespace

Program::Program(cl_context context, cl_device_id device, const std::string& source,
                 const std::string& options)
    : device_(device) {
  // Some compilers print their count of warnings on the user's terminal.
  const bool has_standard = options.find("-cl-std=") != std::string::npos;
  const std::string all_options = (has_standard ? "-w " : "-w -cl-std=CL1.2 ") + options;
  const fs::path entry = cache_entry(device, source, all_options);
  program_ = from_binary(context, device, load(entry), all_options);
  if (program_) return;
  program_ = from_source(context, device, source, all_options);
  if (entry.empty()) return;
  if (const std::string binary = binary_of(program_.get()); !binary.empty()) store(entry, binary);
}

Owned<cl_kernel> Program::make_kernel(std::string_view name) const {
  const std::string text(name);
  return create(("looking for kernel " + text).c_str(), api().CreateKernel, program_.get(),
                text.c_str());
}

int max_group_size(const Program& program, std::string_view kernel) {
  return static_cast<int>(query<std::size_t>(api().GetKernelWorkGroupInfo,
                                             program.make_kernel(kernel).get(), program.device(),
                                             CL_KERNEL_WORK_GROUP_SIZE));
}

}  // namespace nearkin::opencl
