// Kernels that read a dense matrix of any type and layout where the caller keeps it.

struct Stored {
  double value;
  bool is_exact;
};

template <class T>
FUNCTION Stored stored_as(const DenseView& view, long at) {
  const T value = static_cast<const T*>(view.values.data)[at];
  return {static_cast<double>(value), widens_exactly(value)};
}

FUNCTION Stored stored_at(const DenseView& view, long row, long column) {
  const long at = row * view.row_stride + column * view.column_stride;
  // clang-format off
  switch (view.values.type) {
    case Scalar::float32: return stored_as<float>(view, at);
    case Scalar::float16: return {__half2float(static_cast<const __half*>(view.values.data)[at]), true};
    case Scalar::int8:    return stored_as<std::int8_t>(view, at);
    case Scalar::uint8:   return stored_as<std::uint8_t>(view, at);
    case Scalar::int16:   return stored_as<std::int16_t>(view, at);
    case Scalar::uint16:  return stored_as<std::uint16_t>(view, at);
    case Scalar::int32:   return stored_as<std::int32_t>(view, at);
    case Scalar::uint32:  return stored_as<std::uint32_t>(view, at);
    case Scalar::int64:   return stored_as<std::int64_t>(view, at);
    case Scalar::uint64:  return stored_as<std::uint64_t>(view, at);
    default:              return stored_as<double>(view, at);
  }
  // clang-format on
}

// A thread takes a value.
KERNEL gather_rows(DenseView view, const RowFacts* facts, long count, Storage storage,
                   void* target) {
  const long at = long{group_index()} * GROUP_SIZE + thread_index();
  const long column = at % storage.stride;
  if (at >= count * storage.stride || column >= storage.columns) return;
  const double value = stored_at(view, facts[at / storage.stride].id, column).value;
  if (storage.is_float64 != 0) {
    static_cast<double*>(target)[at] = value;
  } else {
    static_cast<float*>(target)[at] = static_cast<float>(value);
  }
}

// Combines the values of `kLanes` threads in the order of `NK_TOTAL_OF_LANES`, and gives all the
// result.
template <class T, class Combine>
FUNCTION T across_lanes(T value, const Combine& join) {
  for (int step = 1; step < kLanes; step *= 2)
    value = join(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

// `kLanes` threads take a row. Its facts are those of `dense_facts`, to the last bit.
KERNEL report_rows(DenseView view, long first, long count, int metric, const double* centre,
                   RowReport* reports) {
  const long at = (long{group_index()} * GROUP_SIZE + thread_index()) / kLanes;
  const long row = first + min(at, count - 1);
  const auto over_row = [&](auto start, const auto& join, const auto& term_of) {
    for (long column = thread_index() % kLanes; column < view.columns; column += kLanes) {
      start = join(start, term_of(stored_at(view, row, column), column));
    }
    return across_lanes(start, join);
  };
  const auto plus = [](double x, double y) { return x + y; };
  const auto most = [](double x, double y) { return fmax(x, y); };

  RowReport report{};
  report.bad_column = over_row(
      LONG_MAX, [](long x, long y) { return min(x, y); },
      [](Stored x, long column) { return isfinite(x.value) && x.is_exact ? LONG_MAX : column; });
  if (report.bad_column == LONG_MAX) report.bad_column = -1;
  if (report.bad_column >= 0) report.bad_value = stored_at(view, row, report.bad_column).value;
  report.stored_peak = over_row(0.0, most, [](Stored x, long) { return fabs(x.value); });
  if (has(metric, kLessMean) && view.columns > 0) {
    const double leader = stored_at(view, row, 0).value;
    const double others = over_row(0.0, plus, [&](Stored x, long) { return x.value != leader; });
    const double sum = over_row(0.0, plus, [](Stored x, long) { return x.value; });
    report.mean = others == 0 ? leader : sum / static_cast<double>(view.columns);
  }
  if (uses_unit_rows(metric)) {
    report.norm = over_row(0.0, plus, [&](Stored x, long) {
      return operand(metric, x.value, report.mean) * operand(metric, x.value, report.mean);
    });
  }
  const double factor = unit_factor(metric, report.norm);
  const auto size_of = [&](Stored x, long column) {
    return fabs(coordinate(metric, x.value, report.mean, factor) -
                (centre != nullptr ? centre[column] : 0.0));
  };
  report.peak = over_row(0.0, most, size_of);
  if (at < count && thread_index() % kLanes == 0) reports[at] = report;
}
