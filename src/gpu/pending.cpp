// The device executor is not written yet.
#include "cuda/filter.hpp"
#include "gpu/hybrid.hpp"
#include "gpu/resident.hpp"
#include "opencl/filter.hpp"

namespace nearkin {
[[noreturn]] static void refuse() { throw Error("searches cannot run on a device yet"); }
std::unique_ptr<gpu::Filter> cuda::make_filter(device::Device&, const std::string&) { refuse(); }
std::unique_ptr<gpu::Filter> opencl::make_filter(device::Device&, const std::string&) { refuse(); }
namespace gpu {
std::unique_ptr<Executor> make_executor(const Plan&, device::Device&, std::unique_ptr<Filter>,
                                        MemoryMeter&) {
  refuse();
}
std::unique_ptr<Executor> make_hybrid_executor(const Plan&, device::Device&,
                                               std::unique_ptr<Filter>, MemoryMeter&) {
  refuse();
}
Matrix to_host(const MatrixView& view) { return {view, nullptr}; }
Array<double> read_rows(device::Device&, const Rows&, std::span<const int>) { refuse(); }
Survey survey_rows(device::Device&, const Rows&, int, std::span<const double>) { refuse(); }
}  // namespace gpu
}  // namespace nearkin
