#include "backends/cuda/resident.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cuda/row_report.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/gpu/kernels/records.h"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"

namespace nearkin::cuda {
namespace {

// The host's copies of arrays on one device.
struct Copies {
  int device;
  std::vector<Array<std::byte>> arrays;
};

// Copies the numbers from `first` up to `end`, counted from the address in `values`.
Values copy_to_host(Values values, std::int64_t first, std::int64_t end, Copies& copies) {
  const auto size = static_cast<std::int64_t>(size_of(values.type));
  Array<std::byte>& bytes = copies.arrays.emplace_back((end - first) * size);
  // The driver would wait for one fresh page after another.
  parallel_for(std::ssize(bytes), 1 << 21, [&](std::int64_t begin, std::int64_t stop) {
    std::fill(bytes.begin() + begin, bytes.begin() + stop, std::byte{0});
  });
  copy(copies.device, bytes.data(), static_cast<const std::byte*>(values.data) + first * size,
       bytes.size());
  return {bytes.data() - first * size, values.type};
}

DenseView copy_to_host(DenseView dense, Copies& copies) {
  dense.location = {};
  if (dense.rows == 0 || dense.columns == 0) return dense;
  std::int64_t first = 0;
  std::int64_t last = 0;
  for (const auto reach :
       {(dense.rows - 1) * dense.row_stride, (dense.columns - 1) * dense.column_stride}) {
    (reach < 0 ? first : last) += reach;
  }
  dense.values = copy_to_host(dense.values, first, last + 1, copies);
  return dense;
}

CsrView copy_to_host(CsrView csr, Copies& copies) {
  csr.location = {};
  csr.offsets = copy_to_host(csr.offsets, 0, csr.rows + 1, copies);
  check_view(csr, "a matrix on the device");
  const std::int64_t entries = index_at(csr.offsets, csr.rows);
  csr.indices = copy_to_host(csr.indices, 0, entries, copies);
  csr.values = copy_to_host(csr.values, 0, entries, copies);
  return csr;
}

void check_report(const Rows& rows, int metric, std::int64_t row, const RowReport& report) {
  if (report.bad_column < 0) {
    check_range(rows, metric, row, report.stored_peak, report.norm);
  } else if (std::isfinite(report.bad_value)) {
    refuse_integer(rows.name, row, report.bad_column);
  } else {
    refuse_value(rows.name, row, report.bad_column, report.bad_value);
  }
}

}  // namespace

Matrix to_host(const MatrixView& view) {
  return std::visit(
      [&](const auto& matrix) -> Matrix {
        if (matrix.location.memory == Memory::host) return {view, nullptr};
        wait_for(matrix.location);
        auto copies = std::make_shared<Copies>(Copies{matrix.location.device, {}});
        return {copy_to_host(matrix, *copies), copies};
      },
      view);
}

Array<double> read_rows(device::Device& device, const Rows& rows, std::span<const int> chosen) {
  Array<RowFacts> facts(chosen.size());
  for (std::size_t at = 0; at < chosen.size(); ++at) facts[at] = {0, 0, chosen[at], 0};
  Array<double> values(chosen.size() * rows.columns);
  const device::Buffer named = device.allocate(std::span(facts).size_bytes());
  const device::Buffer gathered = device.allocate(std::span(values).size_bytes());
  const auto queue = device.borrow_queue();
  const auto columns = static_cast<int>(rows.columns);
  queue->write(named, facts.data(), named.bytes);
  queue->launch("gather_rows", {ceil_div(std::ssize(values), kGroupSize), kGroupSize},
                {rows.dense, named, std::ssize(chosen), Storage{columns, columns, 1, 0}, gathered});
  queue->read(gathered, values.data(), gathered.bytes);
  return values;
}

Survey survey_rows(device::Device& device, const Rows& rows, int metric,
                   std::span<const double> centre) {
  Survey survey;
  survey.facts.resize(rows.count);
  survey.sort_keys.resize(rows.count);
  constexpr std::int64_t kBatchRows = 1 << 18;
  Array<RowReport> reports(std::min(rows.count, kBatchRows));
  const device::Buffer on_device = device.allocate(std::span(reports).size_bytes());
  const device::Buffer centre_on_device = device.allocate(centre.size_bytes());
  const auto queue = device.borrow_queue();
  queue->write(centre_on_device, centre.data(), centre.size_bytes());
  for (std::int64_t first = 0; first < rows.count; first += kBatchRows) {
    const std::int64_t count = std::min(kBatchRows, rows.count - first);
    queue->launch("report_rows", {ceil_div(count * kLanes, kGroupSize), kGroupSize},
                  {rows.dense, first, count, metric, centre_on_device, on_device});
    queue->read(on_device, reports.data(), count * sizeof(RowReport));
    for (std::int64_t row = first; row < first + count; ++row) {
      const RowReport& report = reports[row - first];
      check_report(rows, metric, row, report);
      survey.facts[row] = {report.norm, report.mean, static_cast<int>(row), static_cast<int>(row)};
      survey.sort_keys[row] = scale_key(report.peak);
      survey.empty_rows += report.stored_peak == 0 ? 1 : 0;
    }
  }
  return survey;
}

}  // namespace nearkin::cuda
