// `sum`, `minmax`, `histogram`, `scan`, `topk` and `outer`.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "common_flags.hpp"
#include "json.hpp"
#include "nearkin/ops.hpp"
#include "ops_input.hpp"
#include "outputs.hpp"
#include "platform/stopwatch.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

// Floats print as the shortest text that reads back to the same float64.
template <class T>
std::string number_text(T value) {
  if (std::isnan(value)) return "nan";
  return fmt::format("{}", static_cast<ops::SumOf<T>>(value));
}

// JSON has no numbers for NaN and infinity, so they are strings.
template <class T>
std::string number_json(T value) {
  return std::isfinite(value) ? number_text(value) : '"' + number_text(value) + '"';
}

template <class T>
std::string list_json(const Array<T>& values) {
  std::string text = "[";
  for (const T value : values) text.append(text.size() > 1 ? ", " : "").append(number_json(value));
  return text + "]";
}

// What the six commands share: the input, the output files, and the result's fields.
class Job {
 public:
  Job(const Arguments& arguments, Content content)
      : arguments_(arguments), path_(arguments.text("FILE").value_or("")), outputs_({path_}) {
    const Options device = device_options(arguments);
    options_ = {device.backend, device.device, device.threads, &stats_};
    if (const auto path = arguments.text("-o")) output_ = &outputs_.add(*path, content);
    if (const auto path = arguments.text("--indices")) indices_ = &outputs_.add(*path, content);
    if (const auto path = arguments.text("--stats")) stats_file_ = &outputs_.add(*path);
  }

  const ops::Options& options() const { return options_; }
  const FlatArray& array() const { return array_; }
  OutputFile* output() const { return output_; }
  OutputFile* indices() const { return indices_; }
  bool wants_json() const { return arguments_.has("--json"); }
  // Whether an array result has nowhere else to go than standard output.
  bool wants_table() const { return !wants_json() && output_ == nullptr && indices_ == nullptr; }

  // Calls `work` with the values as a span of their type, and then delivers the results.
  template <class Work>
  void run(std::int64_t most_zeros, const Work& work) {
    const Stopwatch clock;
    array_ = flatten(read(), most_zeros);
    Seconds seconds{.read = clock.seconds()};
    std::visit(work, array_.values);
    print_result(wants_json() ? "{" + printed_ + "}\n" : printed_);
    seconds.write =
        clock.seconds() - seconds.read - stats_.startup_seconds - stats_.compute_seconds;
    if (stats_file_ != nullptr) stats_file_->write(stats_json(stats_, seconds));
    outputs_.commit();
  }

  template <class T>
  void report(const char* key, T value) {
    if (wants_json()) return add_field(key, number_json(value));
    printed_ += fmt::format("{}\t{}\n", key, number_text(value));
  }

  template <class T>
  void report(const ops::Extremes<T>& found) {
    report("min", found.min);
    report("max", found.max);
    report("argmin", found.argmin);
    report("argmax", found.argmax);
  }

  template <class T>
  void report(const char* key, const Array<T>& values, OutputFile* file) {
    if (wants_json()) add_field(key, list_json(values));
    if (file != nullptr) {
      write_array(*file, values.data(), std::ssize(values), {.threads = options_.threads});
    }
  }

  void print(const std::string& text) { printed_ += text; }

 private:
  Matrix read() const {
    try {
      const Dataset dataset = read_array(path_, read_options(arguments_));
      print_notes(arguments_, dataset);
      return dataset.matrix;
    } catch (const NoRows&) {
      return Matrix::dense(0, 1, Array<std::int64_t>());
    }
  }

  void add_field(const char* key, const std::string& json) {
    printed_ += fmt::format(R"({}"{}": {})", printed_.empty() ? "" : ", ", key, json);
  }

  const Arguments& arguments_;
  std::string path_;
  Outputs outputs_;
  OutputFile* output_ = nullptr;
  OutputFile* indices_ = nullptr;
  OutputFile* stats_file_ = nullptr;
  Stats stats_;
  ops::Options options_;
  FlatArray array_;
  std::string printed_;
};

void run_sum(const Arguments& arguments) {
  Job job(arguments, Content::array);
  job.run(0, [&](auto values) {
    const auto total = ops::sum(values, job.options());
    job.wants_json() ? job.report("sum", total) : job.print(number_text(total) + "\n");
  });
}

void run_minmax(const Arguments& arguments) {
  Job job(arguments, Content::array);
  job.run(1, [&](auto values) {
    auto found = ops::minmax(values, job.options());
    found.argmin = job.array().position_of(found.argmin);
    found.argmax = job.array().position_of(found.argmax);
    job.report(found);
  });
}

// Files often store whole numbers as floats.
template <class T>
Array<std::int64_t> as_integers(std::span<const T> values) {
  Array<std::int64_t> integers(values.size());
  std::ranges::transform(values, integers.begin(), [](T value) {
    if (value == std::trunc(value) && std::fabs(value) < 0x1p63) return std::llround(value);
    throw Error(fmt::format("{} is not an integer to count; give --bins N", number_text(value)));
  });
  return integers;
}

std::string histogram_table(const ops::Histogram& found, bool counts_integers) {
  const bool draws = isatty(STDOUT_FILENO) != 0;
  std::vector<std::string> labels;
  for (std::size_t bin = 0; bin < found.counts.size(); ++bin) {
    const double low = found.edges[bin];
    const double high = found.edges[bin + 1];
    labels.push_back(counts_integers ? std::to_string(bin)
                     : draws         ? fmt::format("{:.6g} to {:.6g}", low, high)
                                     : fmt::format("{}\t{}", low, high));
  }
  if (draws) return histogram_bars(labels, found.counts);
  std::string text = counts_integers ? "value\tcount\n" : "low\thigh\tcount\n";
  for (std::size_t bin = 0; bin < labels.size(); ++bin) {
    text += fmt::format("{}\t{}\n", labels[bin], found.counts[bin]);
  }
  return text;
}

void run_histogram(const Arguments& arguments) {
  ops::Bins bins{.count = arguments.integer("--bins", 1, ops::kMaxBins)};
  if (const auto low = arguments.real("--range", 0)) {
    bins.range = {*low, arguments.real("--range", 1).value_or(0)};
  }
  const bool counts_integers = !bins.count && !bins.range;
  Job job(arguments, Content::array);
  job.run(1, [&]<class T>(std::span<const T> values) {
    ops::Histogram found = counts_integers && !std::is_integral_v<T>
                               ? ops::histogram(as_integers(values), bins, job.options())
                               : ops::histogram(values, bins, job.options());
    const Array<double>& edges = found.edges;
    if (job.array().zeros_left_out > 0 && edges.front() <= 0 && edges.back() >= 0) {
      const auto above = std::upper_bound(edges.begin(), edges.end() - 1, 0.0);
      found.counts[above - edges.begin() - 1] += job.array().zeros_left_out;
    }
    job.report("counts", found.counts, job.output());
    job.report("edges", edges, nullptr);
    if (job.wants_table()) job.print(histogram_table(found, counts_integers));
  });
}

void run_scan(const Arguments& arguments) {
  const auto kind = arguments.has("--exclusive") ? ops::Scan::exclusive : ops::Scan::inclusive;
  Job job(arguments, Content::array);
  job.run(kAllZeros, [&](auto values) {
    require_memory("the result", static_cast<double>(values.size()), sizeof(double));
    const auto sums = ops::scan(values, kind, job.options());
    if (!job.wants_table()) return job.report("values", sums, job.output());
    OutputFile standard_output("-");
    job.report("values", sums, &standard_output);
    standard_output.commit();
  });
}

void run_topk(const Arguments& arguments) {
  const std::optional<std::int64_t> k = arguments.integer("-k", 0);
  if (!k) throw UsageError("topk needs -k N, the number of values to find");
  const auto select = arguments.has("--smallest") ? ops::Select::smallest : ops::Select::largest;
  Job job(arguments, Content::array);
  job.run(*k, [&](auto values) {
    auto top = ops::topk(values, *k, select, job.options());
    for (std::int64_t& index : top.indices) index = job.array().position_of(index);
    job.report("values", top.values, job.output());
    job.report("indices", top.indices, job.indices());
    if (!job.wants_table()) return;
    job.print("index\tvalue\n");
    for (std::int64_t at = 0; at < *k; ++at) {
      job.print(fmt::format("{}\t{}\n", top.indices[at], number_text(top.values[at])));
    }
  });
}

void run_outer(const Arguments& arguments) {
  const auto scale =
      arguments.has("--divide-by-norm") ? ops::Scale::divide_by_norm : ops::Scale::none;
  Job job(arguments, Content::matrix);
  job.run(kAllZeros, [&](auto values) {
    const std::int64_t size = std::ssize(values);
    ops::Outer found;
    if (job.output() == nullptr) {
      found = ops::outer(values, scale, job.options());
    } else {
      require_memory("the matrix", std::pow(size, 2), sizeof(double));
      Array<double> matrix(size * size);
      found = ops::outer(values, matrix, scale, job.options());
      write_matrix(*job.output(), DenseView{.values = matrix.data(), .rows = size, .columns = size},
                   {.threads = job.options().threads});
    }
    job.report("norm", found.norm);
    job.report(found);
  });
}

Command array_command(const char* name, const char* summary, std::vector<Flag> flags,
                      const char* example, void (*run)(const Arguments&)) {
  flags.insert(flags.begin(), {"FILE", "", "a list or a matrix, read in row order; - reads input"});
  flags.push_back({"--json", "", "print JSON"});
  flags.push_back({"--stats", "FILE", "write the device and the times as JSON"});
  flags.push_back({"--quiet", "", "no notes"});
  return {.name = name,
          .summary = summary,
          .groups = {{"Arguments", flags}, device_flags(), reading_flags()},
          .examples = {example},
          .run = run};
}

Flag output_flag(const std::string& content) {
  return {"-o,--output", "FILE", "write " + content + " there, as .npy or text"};
}

}  // namespace

std::vector<Command> ops_commands() {
  return {
      array_command("sum", "Add up the values; integers exactly, floats in float64.", {},
                    "nearkin sum values.txt", run_sum),
      array_command("minmax", "Find the least and the greatest value, and where each first occurs.",
                    {}, "nearkin minmax values.npy --json", run_minmax),
      array_command("histogram", "Count the values in equal bins, or each integer from 0.",
                    {{"--bins", "N", "equal bins, by NumPy's rules; 10 if only --range is given"},
                     {"--range", "LO HI", "default: from the least value to the greatest"},
                     output_flag("the counts")},
                    "nearkin histogram values.txt --bins 64 --range 0 1", run_histogram),
      array_command("scan", "Compute the running sums.",
                    {{"--exclusive", "", "each sum leaves out its own value, and the first is 0"},
                     output_flag("the sums")},
                    "nearkin scan values.txt --exclusive -o offsets.npy", run_scan),
      array_command("topk", "Find the k largest values and their positions.",
                    {{"-k", "N", "how many"},
                     {"--smallest", "", "the smallest instead"},
                     output_flag("the values"),
                     {"--indices", "FILE", "write the positions there"}},
                    "nearkin topk scores.npy -k 10", run_topk),
      array_command("outer", "Find the norm of a vector and the extremes of its outer product.",
                    {{"--divide-by-norm", "", "divide every product by the vector's norm"},
                     output_flag("the whole matrix")},
                    "nearkin outer vector.txt --divide-by-norm -o matrix.npy", run_outer)};
}

}  // namespace nearkin::cli
