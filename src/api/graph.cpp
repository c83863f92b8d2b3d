// The public functions of nearkin/graph.hpp, apart from `Index`.

#include "nearkin/graph.hpp"

#include "api/call.hpp"
#include "api/part.hpp"

namespace nearkin {
namespace {

// Which rows of one or two parts are to get neighbours.
struct Question {
  const Part& data;
  const Part* queries = nullptr;  // Null in a graph.
  bool is_mutual = false;         // Whether the data also gets its neighbours among the queries.
  const OutputView* output = nullptr;
  Array<int>* positions = nullptr;  // Gets the data's, if its order is worth keeping.
};

JobShape shape_of(const Question& question, const Request& request) {
  const Part& asking = question.queries != nullptr ? *question.queries : question.data;
  return {.goal = request.goal,
          .queries = request.wants_others ? rows_of(asking.rows) : 0,
          .is_graph = question.queries == nullptr,
          .has_groups = !question.data.groups.empty(),
          .other = question.queries != nullptr ? &asking.rows : nullptr};
}

std::pair<Neighbors, Neighbors> answer(const Question& question, const Options& options,
                                       const Request& request) {
  if (question.queries != nullptr) check_widths(question.data.rows, question.queries->rows);
  Call call(options, search_options(options), question.output);
  return call.run([&] {
    GroupNumbers numbers;
    std::optional<PartInput> queries;
    if (question.queries != nullptr) {
      // Equal queries that nobody lists need only one list.
      queries.emplace(*question.queries, options.metric,
                      question.is_mutual ? request.kept_copies() : 1, true, numbers);
    }
    PartInput data(question.data, options.metric, request.kept_copies(), false, numbers);
    data.input.is_alone = !queries;
    auto [setup, checked] = Setup::set_up(data.input, options, shape_of(question, request));
    std::optional<CheckedRows> checked_queries;
    std::vector<const CheckedRows*> sides{&checked};
    if (queries)
      sides.insert(sides.begin(), &checked_queries.emplace(setup->check(queries->input)));

    std::optional<Checkpoint> checkpoint;
    std::vector<Arrangement> saved;
    if (!options.checkpoint.empty()) {
      checkpoint.emplace(options.checkpoint, options.checkpoint_seconds, sides, options.metric,
                         request.goal);
      saved = checkpoint->take_arrangements();
    }
    const Corpus b = saved.empty() ? setup->build(std::move(checked), data.positions)
                                   : setup->build(std::move(checked), std::move(saved.back()));
    std::optional<Corpus> a;
    if (queries) {
      a = saved.empty() ? setup->build(std::move(*checked_queries), queries->positions)
                        : setup->build(std::move(*checked_queries), std::move(saved.front()));
    }
    if (question.positions != nullptr)
      *question.positions = setup->plan().order == Order::cluster ? b.positions : Array<int>();

    Job job{.a = a ? *a : b,
            .b = b,
            .goal = request.goal,
            .a_thresholds = queries ? queries->thresholds : data.thresholds,
            .checkpoint = checkpoint ? &*checkpoint : nullptr};
    if (!request.wants_others) job.goal.limit = -INFINITY;
    if (question.is_mutual) job.b_thresholds = data.thresholds;
    return call.answer(*setup, job, request, setup->target().startup_seconds);
  });
}

Neighbors whole_graph(const MatrixView& data, const Options& options, const OutputView* output) {
  check_view(data, "the data");
  const Request request = graph_request(rows_of(data), options);
  return answer({.data = {data, options.groups}, .output = output}, options, request).first;
}

Neighbors whole_search(const MatrixView& corpus, const MatrixView& queries, const Options& options,
                       const OutputView* output) {
  refuse_graph_options(options);
  check_view(corpus, "the data");
  check_view(queries, "the queries");
  const Request request = search_request(rows_of(corpus), options.metric, search_options(options));
  check_groups(options.groups, rows_of(corpus));
  check_query_groups(!options.groups.empty() || rows_of(corpus) == 0, options.query_groups,
                     rows_of(queries), rows_of(corpus) > 0);
  check_group_sizes(std::array{Choices{options.groups}}, options.query_groups,
                    request.k.value_or(0), "query");
  const Part asking{queries, options.query_groups};
  return answer({.data = {corpus, options.groups}, .queries = &asking, .output = output}, options,
                request)
      .first;
}

// A part has no checkpoint of its own, and the caller adds each row itself.
Options for_part(Options options) {
  options.checkpoint.clear();
  options.include_self = false;
  return options;
}

}  // namespace

Neighbors knn_graph(const MatrixView& data, const Options& options) {
  return whole_graph(data, options, nullptr);
}

Stats knn_graph(const MatrixView& data, const Options& options, const OutputView& output) {
  return whole_graph(data, options, &output).stats;
}

Neighbors search(const MatrixView& corpus, const MatrixView& queries, const Options& options) {
  return whole_search(corpus, queries, options, nullptr);
}

Stats search(const MatrixView& corpus, const MatrixView& queries, const Options& options,
             const OutputView& output) {
  return whole_search(corpus, queries, options, &output).stats;
}

Array<std::byte> prepare_part(const Part& part, const Options& options) {
  check_part(part, "the data");
  const Request request = part_request(rows_of(part.rows), options);
  const Options own_options = for_part(options);
  return Call(own_options, search_options(options)).run([&] {
    const JobShape shape = shape_of({part}, request);
    if (std::holds_alternative<CsrView>(part.rows) || options.memory != 0 ||
        !first_target(part.rows, options, shape).capabilities.is_host) {
      return Array<std::byte>();
    }
    GroupNumbers numbers;
    const PartInput data({part.rows, part.groups}, options.metric, request.kept_copies(), false,
                         numbers);
    auto [setup, checked] = Setup::set_up(data.input, own_options, shape);
    if (setup->plan().order != Order::cluster) return Array<std::byte>();
    const Corpus corpus = setup->build(std::move(checked), part.positions);
    const std::span bytes = std::as_bytes(std::span(corpus.positions));
    return Array<std::byte>(bytes.begin(), bytes.end());
  });
}

Neighbors join_within(const Part& part, const Options& options, Array<int>* positions) {
  check_part(part, "the data");
  return answer({.data = part, .positions = positions}, for_part(options),
                part_request(rows_of(part.rows), options))
      .first;
}

Neighbors join_search(const Part& queries, const MatrixView& corpus, const Options& options) {
  check_part(queries, "the queries");
  check_view(corpus, "the data");
  const Part asking{
      .rows = queries.rows, .thresholds = queries.thresholds, .positions = queries.positions};
  return answer({{corpus}, &asking}, for_part(options), part_request(rows_of(corpus), options))
      .first;
}

std::pair<Neighbors, Neighbors> join_between(const Part& a, const Part& b, const Options& options) {
  check_part(a, "the first part");
  check_part(b, "the second part");
  if (a.groups.empty() != b.groups.empty() && rows_of(a.rows) > 0 && rows_of(b.rows) > 0) {
    throw UsageError("either both parts have groups, or neither has");
  }
  const Request request = part_request(std::max(rows_of(a.rows), rows_of(b.rows)), options);
  return answer({b, &a, true}, for_part(options), request);
}

}  // namespace nearkin
