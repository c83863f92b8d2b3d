// Delimited text: parses every row by the layout that the first lines suggested, and checks it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/delimited_layout.hpp"
#include "io/delimited_sample.hpp"
#include "io/text.hpp"

namespace nearkin::io {
namespace {

// These restart the parse: in one piece, since a quoted field crossed into the next, and as
// float64.
struct FieldCrossesPieces : std::exception {};
struct NotAnInteger : std::exception {};

// The use of one decimal mark.
struct MarkUse {
  std::string_view first;
  // Unlike 1,234, some number with this mark cannot be a whole one with a thousands separator.
  bool is_decimal = false;

  void see(std::string_view number, const char* mark) {
    if (first.empty()) first = number;
    const std::string_view whole = number.substr(0, mark - number.data());
    const std::string_view digits = whole.substr(whole.starts_with('-') ? 1 : 0);
    is_decimal = number.end() - mark != 4 || digits.empty() || digits.size() > 3 ||
                 digits[0] == '0' || !std::all_of(mark + 1, number.end(), is_digit);
  }
};

// Bits for what a column holds: numbers such as 7, and such as 2.500.
constexpr std::uint8_t kUnmarked = 1;
constexpr std::uint8_t kPadded = 2;

// The lines of one kind that the user should hear of.
struct Lines {
  std::int64_t count = 0;
  std::string_view first;

  void add(const Lines& later) {
    if (count == 0) first = later.first;
    count += later.count;
  }
};

struct Piece {
  MarkUse point;
  MarkUse comma;
  // By column, until a mark is known to be decimal.
  std::vector<std::uint8_t> spellings;
  // Without values, as pandas writes a row of NaN and a spreadsheet an empty cell of one column.
  Lines hollow;
  Lines doubtful_comments;
  Lines marked_rows;
  std::vector<std::string> names;
  // The first cell of the last row.
  std::string_view last_label;

  void merge(Piece& later) {
    for (auto [mine, theirs] : {std::pair(&point, &later.point), std::pair(&comma, &later.comma)}) {
      if (mine->first.empty()) mine->first = theirs->first;
      mine->is_decimal |= theirs->is_decimal;
    }
    spellings.resize(later.spellings.size());
    for (std::size_t at = 0; at < spellings.size(); ++at) spellings[at] |= later.spellings[at];
    hollow.add(later.hollow);
    doubtful_comments.add(later.doubtful_comments);
    marked_rows.add(later.marked_rows);
    std::ranges::move(later.names, std::back_inserter(names));
    if (later.last_label.data() != nullptr) last_label = later.last_label;
  }
};

template <class Value>
class Parser {
 public:
  Parser(const Layout& layout, const Request& request)
      : layout_(layout),
        request_(request),
        width_(std::ranges::count(layout.roles, Role::feature)),
        decimal_comma_(request.options.decimal ? request.options.decimal == ','
                                               : layout.separator != ','),
        names_column_(names_column(layout, request)),
        content_end_(layout.body.data() + (layout.body.find_last_not_of(" \t\r\n") + 1)) {}

  // With a limit on the rows there is one piece, so that nothing after them is looked at.
  Dataset parse(const Bytes& bytes) const {
    if (request_.max_rows() < std::ssize(layout_.body)) return parse_pieces(bytes, {layout_.body});
    try {
      return parse_pieces(bytes, split_lines(layout_.body));
    } catch (const FieldCrossesPieces&) {
      return parse_pieces(bytes, {layout_.body});
    }
  }

 private:
  // Transposed, the names of the rows name the features, and those of a search must agree.
  static std::size_t names_column(const Layout& layout, const Request& request) {
    const bool starts_with_names =
        layout.roles[0] == Role::text || layout.roles[0] == Role::row_names;
    if (request.options.transpose && !request.options.id_column && starts_with_names) return 0;
    return std::ranges::find(layout.roles, Role::id) - layout.roles.begin();
  }

  Dataset parse_pieces(const Bytes& bytes, const std::vector<std::string_view>& texts) const {
    const std::stop_token& stop = request_.options.stop;
    std::vector<Slot> slots = slots_for_lines(texts, 2 * width_, stop);
    for (Slot& slot : slots) slot.room = std::min(slot.room, request_.max_rows());
    Array<Value> values(place_slots(slots) * width_);
    std::vector<Piece> pieces(texts.size());
    for_each_piece(texts.size(), stop, [&](std::size_t at) {
      pieces[at] = parse_piece(texts[at], slots[at], values.data() + slots[at].begin * width_);
      bytes.release(texts[at]);
    });
    close_gaps(values, slots, width_);
    Piece all = look_over_lead();
    for (Piece& piece : pieces) all.merge(piece);

    Dataset dataset;
    check_marks(all, dataset.notes);
    std::int64_t rows = std::ssize(values) / width_;
    if (layout_.promised_rows && std::min(*layout_.promised_rows, request_.max_rows()) != rows) {
      fail("the first line promises {} rows, but the file has {}", *layout_.promised_rows, rows);
    }
    note_lines(all, dataset.notes);
    if (ends_with_total(values, all.last_label)) {
      dataset.notes.push_back(
          fmt::format("the last row, {}, left out: it sums the others", quote(all.last_label)));
      values.resize(--rows * width_);
      if (!all.names.empty()) all.names.pop_back();
    }
    dataset.matrix = Matrix::dense(rows, width_, std::move(values));
    dataset.row_names = std::move(all.names);
    return dataset;
  }

  Piece parse_piece(std::string_view text, Slot& slot, Value* out) const {
    Piece piece;
    piece.spellings.resize(layout_.roles.size());
    Tokenizer line({text.begin(), layout_.body.end()}, layout_.separator);
    std::int64_t rows = 0;
    for (; line.position() < text.end() && rows < request_.max_rows(); line.next_line()) {
      if (!is_row(line, piece)) continue;
      if (rows % 1024 == 0 && request_.options.stop.stop_requested()) throw Interrupted();
      parse_row(line, piece, out + rows++ * width_);
    }
    if (line.position() > text.end()) throw FieldCrossesPieces();
    slot.used = rows;
    return piece;
  }

  Piece look_over_lead() const {
    Piece piece;
    for (Tokenizer line(layout_.lead, layout_.separator); !line.at_end(); line.next_line()) {
      if (is_row(line, piece) && layout_.roles.size() == 1 && piece.marked_rows.count > 0) {
        piece.doubtful_comments.add(std::exchange(piece.marked_rows, {}));
      }
    }
    return piece;
  }

  // Not so for a comment, or a line with nothing but separators.
  bool is_row(Tokenizer line, Piece& piece) const {
    const bool is_list = layout_.roles.size() == 1;
    if (!line.skip_blanks()) {
      if (is_list && line.position() < content_end_) piece.hollow.add({1, ""});
      return false;
    }
    if (is_digit(*line.position()) || line.at('-')) return true;
    if (starts_with_comment_mark(line.rest())) {
      const Record record = take_record(line, decimal_comma_);
      const Marked kind = layout_.judge_marked(record);
      if (kind == Marked::doubtful) piece.doubtful_comments.add({1, record.line()});
      if (kind == Marked::row) piece.marked_rows.add({1, record[0].text});
      return kind == Marked::row;
    }
    // This is how pandas writes NaN in a single column.
    if (is_list && line.at('"')) return true;
    while (line.has_field()) {
      if (!line.field().text.empty()) return true;
    }
    piece.hollow.add({1, ""});
    return false;
  }

  static void note_lines(const Piece& all, std::vector<std::string>& notes) {
    if (all.hollow.count > 0) {
      notes.push_back(fmt::format("lines with no values left out, which get no row number: {}",
                                  all.hollow.count));
    }
    if (const auto& [count, first] = all.doubtful_comments; count > 0) {
      notes.push_back(fmt::format("lines that may be rows left out as comments, such as {}: {}",
                                  quote(first), count));
    }
    if (const auto& [count, first] = all.marked_rows; count > 0) {
      notes.push_back(fmt::format("lines that start like a comment read as rows, such as {}: {}",
                                  quote(first), count));
    }
  }

  void parse_row(Tokenizer& line, Piece& piece, Value* out) const {
    piece.last_label = "";
    for (std::size_t column = 0; column < layout_.roles.size(); ++column) {
      const Role role = layout_.roles[column];
      if (!line.has_field()) {
        if (role == Role::empty) continue;
        fail_on_length(line, column);
      }
      if (role == Role::feature) {
        *out++ = take_value(line, column, piece);
        continue;
      }
      const Field field = line.field();
      if (column == 0) piece.last_label = field.text;
      if (column == names_column_) piece.names.push_back(field.unescaped());
      if (role == Role::text || role == Role::empty) check_no_number(field.text, column);
    }
    std::size_t fields = layout_.roles.size();
    bool has_extra = false;
    for (; line.has_field(); ++fields) {
      has_extra |= spelling_of(line.field().text, false) != Spelling::empty;
    }
    if (has_extra) fail_on_length(line, fields);
  }

  Value take_value(Tokenizer& line, std::size_t column, Piece& piece) const {
    if constexpr (std::is_integral_v<Value>) {
      const std::optional<std::int64_t> value = to_integer(line.field().text);
      if (!value) throw NotAnInteger();
      return *value;
    } else {
      const char* begin = line.position();
      // Between commas, only a quoted number can have a decimal comma.
      std::optional<Number> number =
          line.take_number_field(decimal_comma_ && line.separator() != ',');
      if (!number) [[unlikely]] {
        const std::string_view text = line.field().text;
        begin = text.data();
        number = to_number(text, decimal_comma_);
        if (!number) return non_finite_value(text, column);
      }
      if (number->mark == nullptr) {
        piece.spellings[column] |= kUnmarked;
      } else if (MarkUse& use = *number->mark == '.' ? piece.point : piece.comma; !use.is_decimal) {
        use.see({begin, number->end}, number->mark);
        if (number->end[-1] == '0') piece.spellings[column] |= kPadded;
      }
      return number->value;
    }
  }

  double non_finite_value(std::string_view text, std::size_t column) const {
    if (const auto value = to_non_finite(text); value && request_.is_array) return *value;
    if (!decimal_comma_ && to_number(text, true)) {
      fail_at(text.data(),
              "{}: {} has a decimal comma or a thousands separator; use --decimal comma for the "
              "first, and otherwise save the file without them",
              layout_.describe(column), quote(text));
    }
    const bool is_first_row = count_bytes({layout_.body.data(), text.data()}, '\n') == 0;
    const bool may_be_header = is_first_row && !layout_.names_are_certain;
    const std::string way_out =
        layout_.roles.size() == 1
            ? ""
            : fmt::format(". To leave the column out, use --skip-columns={}", column);
    fail_at(text.data(), "{}: {}{}{}", layout_.describe(column), explain_non_number(text), way_out,
            may_be_header ? "; if this line is a header, --header yes" : "");
  }

  void check_no_number(std::string_view text, std::size_t column) const {
    if (!to_number(text, decimal_comma_)) return;
    // Blame the first line that has no number there, as for any other numeric column.
    Tokenizer line(layout_.body, layout_.separator);
    for (Piece unused; !line.at_end();) {
      const bool counts = is_row(line, unused);
      const Record record = take_record(line, decimal_comma_);
      if (counts && record[column].spelling != Spelling::number) {
        text = column < record.cells.size() ? record[column].text : record.line().substr(0, 0);
        break;
      }
    }
    fail_at(text.data(),
            "{} has numbers on some lines, but here {}. To leave the column out, use "
            "--skip-columns={} or --id-column={}",
            layout_.describe(column), explain_non_number(text), column, column);
  }

  [[noreturn]] void fail_on_length(const Tokenizer& line, std::size_t fields) const {
    fail_at(line.position(), "this line has {} field{}, but the other rows have {}", fields,
            fields == 1 ? "" : "s", layout_.roles.size());
  }

  void check_marks(const Piece& all, std::vector<std::string>& notes) const {
    const std::string_view point = all.point.first;
    const std::string_view comma = all.comma.first;
    if (!point.empty() && !comma.empty()) {
      fail_at(std::max(point.data(), comma.data()),
              "both {} and {} occur; use one decimal mark, and no thousands separators",
              quote(point), quote(comma));
    }
    if (request_.options.decimal) {
      if (!decimal_comma_ || point.empty()) return;
      fail_at(point.data(), "{} has a point, but --decimal is comma; remove thousands separators",
              quote(point));
    }
    const MarkUse& use = point.empty() ? all.comma : all.point;
    if (use.first.empty() || use.is_decimal || layout_.separator == ',') return;
    // Semicolons come from the countries where 1.234 is over a thousand and 1,234 is not.
    const bool is_usual = point.empty() == (layout_.separator == ';');
    const char* const mark = point.empty() ? "comma" : "point";
    if (!is_usual || mixes_spellings(all)) {
      fail_at(use.first.data(),
              "{} may have a decimal mark or a thousands separator; use "
              "--decimal {} for the first, and otherwise save the file without them",
              quote(use.first), mark);
    }
    notes.push_back(fmt::format(
        "numbers such as {} are read with a decimal {}; if it separates thousands, remove it",
        quote(use.first), mark));
  }

  // No format for fractions writes both 7 and 2.500 in one column.
  static bool mixes_spellings(const Piece& all) {
    return std::ranges::count(all.spellings, kUnmarked | kPadded) > 0;
  }

  bool ends_with_total(const Array<Value>& values, std::string_view label) const {
    const std::int64_t last = std::ssize(values) - width_;
    const std::string word = lowercase(label.substr(0, 32));
    if (last < 2 * width_ || (word.find("total") == std::string::npos && word != "sum")) {
      return false;
    }
    for (std::int64_t column = 0; column < width_; ++column) {
      double sum = 0;
      double size = 0;
      for (std::int64_t at = column; at < last; at += width_) {
        sum += static_cast<double>(values[at]);
        size += std::abs(static_cast<double>(values[at]));
      }
      // The total may have been rounded for show.
      if (std::abs(sum - static_cast<double>(values[last + column])) > 1e-3 * size) return false;
    }
    return true;
  }

  const Layout& layout_;
  const Request& request_;
  std::int64_t width_;
  bool decimal_comma_;
  // Past the last column if there is none.
  std::size_t names_column_;
  const char* content_end_;
};

void refuse_lone_id(const Layout& layout) {
  std::vector<std::size_t> guessed;
  for (std::size_t at = 0; at < layout.roles.size(); ++at) {
    if (layout.roles[at] == Role::text || layout.roles[at] == Role::row_names)
      guessed.push_back(at);
  }
  if (guessed.empty()) return;
  fail(
      "only {} holds numbers, and it is probably an id; if it is the one feature, say so with "
      "--skip-columns={}",
      layout.describe(std::ranges::find(layout.roles, Role::feature) - layout.roles.begin()),
      fmt::join(guessed, ","));
}

// One row cannot tell a column of text from a mistyped value.
void refuse_gap_in_list(const Layout& layout) {
  Tokenizer line(layout.body, layout.separator);
  const Record row = take_record(line, false);
  for (std::size_t at = 0; at < layout.roles.size(); ++at) {
    if (layout.roles[at] != Role::text && layout.roles[at] != Role::empty) continue;
    fail_at(row.begin, "{}: {}. To leave the column out, use --skip-columns={}",
            layout.describe(at), explain_non_number(row[at].text), at);
  }
}

bool sounds_like_no_feature(std::string_view name) {
  constexpr std::array kNames{"id", "index", "label", "class", "target", "date", "timestamp"};
  return name.size() < 10 && std::ranges::find(kNames, lowercase(name)) != kNames.end();
}

void describe_columns(const Layout& layout, const Request& request, Dataset& dataset) {
  constexpr std::size_t kMostNotes = 8;
  std::size_t guessed = 0;
  std::size_t doubted = 0;
  for (std::size_t at = 0; at < layout.roles.size(); ++at) {
    const Role role = layout.roles[at];
    if (role == Role::feature) {
      if (layout.names_are_certain || (request.is_compared && !layout.names.empty())) {
        dataset.column_names.push_back(layout.names[at]);
      }
      if (!layout.names_are_certain) continue;
      if (sounds_like_no_feature(layout.names[at]) && ++doubted <= kMostNotes) {
        dataset.notes.push_back(
            fmt::format("{} is read as a feature; --skip-columns={} leaves it out",
                        layout.describe(at), layout.names[at]));
      }
      continue;
    }
    dataset.columns_left_out.push_back(layout.has_name(at) ? layout.names[at] : std::to_string(at));
    if (role == Role::skipped || role == Role::id || ++guessed > kMostNotes) continue;
    const char* const reason = role == Role::text ? "is text" : "holds row names";
    dataset.notes.push_back(fmt::format("{} left out: it {}", layout.describe(at),
                                        role == Role::empty ? "is empty" : reason));
  }
  if (guessed > kMostNotes) {
    dataset.notes.push_back(fmt::format("{} more such columns left out", guessed - kMostNotes));
  }
}

Dataset parse_rows(const Bytes& text, const Layout& layout, const Request& request) {
  if (!request.is_array) return Parser<double>(layout, request).parse(text);
  try {
    return Parser<std::int64_t>(layout, request).parse(text);
  } catch (const NotAnInteger&) {
    return Parser<double>(layout, request).parse(text);
  }
}

}  // namespace

Dataset read_delimited(const Bytes& text, const Request& request) {
  const Layout layout = find_layout(text.view, request);
  if (layout.body.empty()) return {};
  if (std::ranges::count(layout.roles, Role::feature) == 0) fail("no column of numbers is left");
  // A fault in a row says more than a lack of columns that it may have caused.
  Dataset dataset = parse_rows(text, layout, request);
  if (dataset.matrix.columns() == 1 && !request.is_array) refuse_lone_id(layout);
  if (request.is_array && dataset.matrix.rows() == 1 && request.max_rows() > 1)
    refuse_gap_in_list(layout);
  dataset.notes.insert(dataset.notes.begin(), layout.notes.begin(), layout.notes.end());
  describe_columns(layout, request, dataset);
  dataset.one_dimensional = dataset.matrix.columns() == 1 || dataset.matrix.rows() == 1;
  return dataset;
}

}  // namespace nearkin::io
