#include "backends/opencl/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "backends/opencl/probe.hpp"
#include "backends/opencl/program.hpp"
#include "platform/device/queue_pool.hpp"

namespace nearkin::opencl {
namespace {

using device::Buffer;

cl_mem memory_of(const void* handle) { return static_cast<cl_mem>(const_cast<void*>(handle)); }

Owned<cl_command_queue> make_queue(cl_context context, cl_device_id id) {
  return create("creating a queue", api().CreateCommandQueue, context, id, 0);
}

class OpenclQueue final : public device::Queue {
 public:
  OpenclQueue(cl_context context, cl_device_id id)
      : context_(context), queue_(make_queue(context, id)) {}

  void fill(const Buffer& target, std::size_t bytes, std::uint32_t word) override {
    if (bytes == 0) return;
    submit(api().EnqueueFillBuffer(queue_.get(), memory_of(target.handle.get()), &word,
                                   sizeof(word), 0, bytes, 0, nullptr, nullptr),
           "filling memory");
  }

  void launch(std::string_view kernel, device::Grid grid,
              std::initializer_list<device::Argument> arguments) override {
    if (program_ == nullptr) throw Error("this OpenCL queue has no program");
    launch_from(*program_, kernel, grid, arguments);
  }

  void finish() override { check(api().Finish(queue_.get()), "running a kernel"); }

  void use(const Program* program) { program_ = program; }

  void launch_from(const Program& program, std::string_view name, device::Grid grid,
                   std::initializer_list<device::Argument> arguments) {
    if (grid.groups == 0) return;
    Owned<cl_kernel>& kernel = kernels_[{&program, std::string(name)}];
    if (!kernel) kernel = program.make_kernel(name);
    const std::string action = fmt::format("launching {}", name);
    for (cl_uint position = 0; const device::Argument& argument : arguments) {
      check(api().SetKernelArg(kernel.get(), position++, argument.bytes(), argument.data()),
            action.c_str());
    }
    const std::size_t group_size = grid.group_size;
    const std::size_t threads = grid.groups * group_size;
    submit(api().EnqueueNDRangeKernel(queue_.get(), kernel.get(), 1, nullptr, &threads, &group_size,
                                      0, nullptr, nullptr),
           action.c_str());
  }

 private:
  struct Stage {
    Owned<cl_mem> buffer;
    std::byte* memory = nullptr;
    std::size_t bytes = 0;
    Owned<cl_event> idle;
  };

  std::byte* take_stage(std::size_t stage, std::size_t bytes) override {
    const Owned<cl_event> pending = std::move(stages_[stage].idle);
    if (cl_event event = pending.get())
      check(api().WaitForEvents(1, &event), "running a kernel or copying");
    reserve(stages_[stage], bytes);
    return stages_[stage].memory;
  }

  // Drivers page-lock the memory of a mapped host buffer, and copy from it directly. Locking is
  // slow, so small jobs get by with a small stage.
  void reserve(Stage& stage, std::size_t bytes) {
    constexpr std::size_t kSmallBytes = std::size_t{256} << 10;
    constexpr const char* kAction = "locking host memory";
    if (stage.bytes >= bytes) return;
    if (stage.buffer) {
      check(api().EnqueueUnmapMemObject(queue_.get(), stage.buffer.get(), stage.memory, 0, nullptr,
                                        nullptr),
            kAction);
      stage = {};
    }
    bytes = bytes <= kSmallBytes ? kSmallBytes : kStagingBytes;
    auto buffer =
        create(kAction, api().CreateBuffer, context_, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr);
    cl_int status = CL_SUCCESS;
    void* memory =
        api().EnqueueMapBuffer(queue_.get(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               bytes, 0, nullptr, nullptr, &status);
    check(status, kAction);
    stage = {std::move(buffer), static_cast<std::byte*>(memory), bytes, nullptr};
  }

  // Without a flush, a driver may hold work back until somebody waits for it.
  void submit(cl_int status, const char* action) {
    check(status, action);
    check(api().Flush(queue_.get()), action);
  }

  void transfer(Direction direction, std::size_t stage, const Buffer& buffer, std::size_t offset,
                std::size_t bytes) override {
    cl_event done = nullptr;
    const auto enqueue = [&](auto function) {
      return function(queue_.get(), memory_of(buffer.handle.get()), CL_FALSE, offset, bytes,
                      stages_[stage].memory, 0, nullptr, &done);
    };
    const cl_int status = direction == Direction::to_host ? enqueue(api().EnqueueReadBuffer)
                                                          : enqueue(api().EnqueueWriteBuffer);
    if (status == CL_SUCCESS) stages_[stage].idle.reset(done);
    submit(status, "queueing a copy");
  }

  cl_context context_;
  Owned<cl_command_queue> queue_;
  std::array<Stage, kStages> stages_;
  const Program* program_ = nullptr;
  std::map<std::pair<const Program*, std::string>, Owned<cl_kernel>> kernels_;
};

class OpenclDevice final : public device::Device {
 public:
  OpenclDevice(Description description, Owned<cl_context> context)
      : description_(std::move(description)),
        context_(std::move(context)),
        allocations_(make_queue(context_.get(), description_.id)) {}

  const DeviceInfo& info() const override { return description_.info; }
  const Traits& traits() const { return description_.traits; }

  // OpenCL does not tell what other programs use.
  std::size_t free_bytes() override {
    return info().memory_bytes - std::min(info().memory_bytes, allocated_bytes_.load());
  }

  Buffer allocate(std::size_t bytes) override {
    if (bytes == 0) return {};
    // Some drivers grant more than they can address.
    if (bytes > info().max_allocation_bytes) check_allocation(CL_INVALID_BUFFER_SIZE);
    cl_int status = CL_SUCCESS;
    cl_mem memory = api().CreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
    check_allocation(status);
    allocated_bytes_ += bytes;
    const auto release = [this, bytes](cl_mem released) {
      api().ReleaseMemObject(released);
      allocated_bytes_ -= bytes;
    };
    Buffer buffer{{memory, release}, bytes};
    // Drivers find the memory at first use. Using it now makes a failure show here.
    check_allocation(api().EnqueueMigrateMemObjects(allocations_.get(), 1, &memory,
                                                    CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0,
                                                    nullptr, nullptr));
    check_allocation(api().Finish(allocations_.get()));
    return buffer;
  }

  std::shared_ptr<device::Queue> borrow_queue() override {
    auto queue = queues_.borrow(context_.get(), description_.id);
    queue->use(nullptr);
    return queue;
  }

  const Program& build(const std::string& source, const std::string& options) {
    const std::scoped_lock lock(mutex_);
    return programs_
        .try_emplace({options, source}, context_.get(), description_.id, source, options)
        .first->second;
  }

 private:
  static void check_allocation(cl_int status) {
    check(status == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status,
          "allocating memory");
  }

  Description description_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> allocations_;
  std::atomic<std::size_t> allocated_bytes_ = 0;
  device::QueuePool<OpenclQueue> queues_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Program> programs_;
};

// The device `id` in a caller's context, or in one of our own if that is null.
OpenclDevice& start(cl_device_id id, cl_context callers_context) {
  static std::mutex mutex;
  // Never destroyed: at exit the driver may be gone first.
  static auto& started = *new std::map<std::pair<cl_device_id, cl_context>, OpenclDevice>;
  const std::scoped_lock lock(mutex);
  const std::pair key(id, callers_context);
  if (const auto found = started.find(key); found != started.end()) return found->second;
  Owned<cl_context> context;
  if (callers_context != nullptr) {
    check(api().RetainContext(callers_context), "sharing the caller's context");
    context.reset(callers_context);
  } else {
    const auto* platform = property<cl_platform_id>(id, CL_DEVICE_PLATFORM);
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    context = create("starting the device", api().CreateContext, properties.data(), 1, &id, nullptr,
                     nullptr);
  }
  const auto listed = std::ranges::find(usable_devices(), id, &Description::id);
  const Description description = listed != usable_devices().end() ? *listed : describe(id);
  return started.try_emplace(key, description, std::move(context)).first->second;
}

}  // namespace

device::Device& open(int index) {
  device::require_drivers();
  if (usable_devices().empty()) throw Error("OpenCL cannot run here: " + probe().reason);
  if (index < 0 || std::cmp_greater_equal(index, usable_devices().size())) {
    throw Error(fmt::format("there is no OpenCL device {}; `nearkin devices` lists them", index));
  }
  return start(usable_devices()[index].id, nullptr);
}

device::Device& open_for(const void* memory, const Location& location) {
  auto* context = query<cl_context>(api().GetMemObjectInfo, memory_of(memory), CL_MEM_CONTEXT);
  auto* queue = static_cast<cl_command_queue>(location.stream);
  if (queue == nullptr) {
    return start(query<cl_device_id>(api().GetContextInfo, context, CL_CONTEXT_DEVICES), context);
  }
  check(api().Finish(queue), "waiting for the caller's queue");
  return start(query<cl_device_id>(api().GetCommandQueueInfo, queue, CL_QUEUE_DEVICE), context);
}

Buffer borrow(const void* memory) {
  return {{memory_of(memory), [](cl_mem) {}},
          query<std::size_t>(api().GetMemObjectInfo, memory_of(memory), CL_MEM_SIZE)};
}

const Traits& traits_of(device::Device& device) {
  return dynamic_cast<OpenclDevice&>(device).traits();
}

const Program& build(device::Device& device, const std::vector<std::string_view>& sources,
                     const std::string& options) {
  std::string source;
  for (const std::string_view part : sources) source.append(part).push_back('\n');
  return dynamic_cast<OpenclDevice&>(device).build(source, options);
}

void launch(device::Queue& queue, const Program& program, std::string_view kernel,
            device::Grid grid, std::initializer_list<device::Argument> arguments) {
  dynamic_cast<OpenclQueue&>(queue).launch_from(program, kernel, grid, arguments);
}

void use_program(device::Queue& queue, const Program& program) {
  dynamic_cast<OpenclQueue&>(queue).use(&program);
}

}  // namespace nearkin::opencl
