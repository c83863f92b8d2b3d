#include "ops/every_place.hpp"

#include "backends/cuda/runtime.hpp"
#include "backends/opencl/runtime.hpp"

namespace nearkin::ops {

template <class T>
Placed<T>::Placed(const Place& place, const std::vector<T>& values, int shift)
    : shift_(place.memory == Memory::opencl ? 0 : shift), host_(shift_) {
  host_.insert(host_.end(), values.begin(), values.end());
  T* start = host_.data();
  if (place.memory != Memory::host) {
    device_ = place.memory == Memory::cuda ? &cuda::open(0) : &opencl::open(0);
    buffer_ = device_->allocate(host_.size() * sizeof(T));
    const auto queue = device_->borrow_queue();
    queue->write(buffer_, host_.data(), buffer_.bytes);
    queue->finish();
    start = static_cast<T*>(buffer_.handle.get());
  }
  view_ = {start + shift_, std::ssize(values), {.memory = place.memory}};
}

template <class T>
std::vector<T> Placed<T>::read() const {
  if (device_ != nullptr) device_->borrow_queue()->read(buffer_, host_.data(), buffer_.bytes);
  return {host_.begin() + shift_, host_.end()};
}

template class Placed<std::int32_t>;
template class Placed<std::int64_t>;
template class Placed<float>;
template class Placed<double>;

void EveryPlace::SetUp() {
  if (GetParam().backend == Backend::cpu) return;
  const BackendInfo found = GetParam().backend == Backend::cuda ? cuda::probe() : opencl::probe();
  if (found.devices.empty()) GTEST_SKIP() << found.reason;
}

namespace {

const auto kPlaces =
    testing::Values(Place{Backend::cpu, Memory::host}, Place{Backend::cuda, Memory::host},
                    Place{Backend::cuda, Memory::cuda}, Place{Backend::opencl, Memory::host},
                    Place{Backend::opencl, Memory::opencl});

std::string name_place(const testing::TestParamInfo<Place>& info) {
  return name_of(info.param.backend) +
         std::string(info.param.memory == Memory::host ? "_host" : "_resident");
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Ops, Small, kPlaces, name_place);
INSTANTIATE_TEST_SUITE_P(Ops, Large, kPlaces, name_place);

}  // namespace nearkin::ops
