// Parses every row by the layout, on all threads, and settles the decimal mark.

#include <cmath>

#include "io/text/delimited/layout.hpp"

namespace nearkin::io {
namespace {

// These start the parse again: in one piece, since a quoted field crossed into the next; as
// float64; and with the other decimal mark.
struct FieldCrossesPieces : std::exception {};
struct NotAnInteger : std::exception {};
struct NeedsOtherMark : std::exception {
  explicit NeedsOtherMark(std::string_view text) : number(text) {}
  std::string_view number;
};

// Bits for the spellings that a column has shown. The examples are for a decimal point.
enum Shown : std::uint8_t {
  kWhole = 1,        // 700
  kFraction = 2,     // 0.125 or 2.5, whose mark can only be decimal
  kThreePlaces = 4,  // 2.125, which is over two thousand in much of the world
  kGrouped = 8,      // 1,064 or 1 064
};

Shown spelling_shown(const char* begin, const Number& number) {
  if (number.mark == nullptr) return kWhole;
  if (*begin == '-') ++begin;
  const bool may_group = number.end - number.mark == 4 && number.mark - begin <= 3 &&
                         *begin > '0' && std::all_of(number.mark + 1, number.end, is_digit);
  return may_group ? kThreePlaces : kFraction;
}

// The lines that the user should hear of. pandas writes a row of NaN without values, and a
// spreadsheet an empty cell of a single column.
enum OddLine : std::uint8_t { kHollow, kRowShapedComment, kMarkedRow };
constexpr std::array kOddLines{"lines with no values left out, which get no row number",
                               "lines in the shape of rows left out as comments",
                               "lines that start like a comment read as rows"};

struct Piece {
  // By column.
  std::vector<std::uint8_t> shown;
  std::vector<std::string> names;
  // For each `OddLine`, how many there are, and the first.
  std::array<std::pair<std::int64_t, std::string_view>, kOddLines.size()> odd = {};
  const char* first_row = nullptr;
  const char* last_row = nullptr;

  void see(std::size_t kind, std::string_view line, std::int64_t count = 1) {
    odd[kind] = {odd[kind].first + count, odd[kind].first == 0 ? line : odd[kind].second};
  }

  void merge(Piece& later) {
    shown.resize(later.shown.size());
    for (std::size_t at = 0; at < shown.size(); ++at) shown[at] |= later.shown[at];
    for (std::size_t at = 0; at < odd.size(); ++at)
      see(at, later.odd[at].second, later.odd[at].first);
    std::ranges::move(later.names, std::back_inserter(names));
    if (first_row == nullptr) first_row = later.first_row;
    if (later.last_row != nullptr) last_row = later.last_row;
  }
};

template <class Value>
class Parser {
 public:
  // `proof` is the number that showed `mark` to be needed, if one did.
  Parser(Layout& layout, char mark, std::string_view proof = {})
      : layout_(layout),
        options_(layout.request.options),
        width_(std::ssize(layout.features)),
        places_(layout.kinds.size(), -1),
        mark_(mark),
        bare_mark_(mark == layout.separator() ? kNoMark : mark),
        proof_(proof),
        content_end_(layout.body.data() + (layout.body.find_last_not_of(" \t\r\n") + 1)) {
    for (std::int64_t at = 0; at < width_; ++at) places_[layout.features[at]] = at;
    // Transposed, the names of the rows name the features, and those of a search must agree.
    const bool starts_with_names = !layout.is_skipped[0] && places_[0] < 0;
    names_column_ =
        layout.id_column.value_or(options_.transpose && starts_with_names ? 0 : SIZE_MAX);
    // Only all the rows can show whether the first is their total.
    const bool needs_all = !layout.rows.empty() && is_named_as_total(*layout.rows[0]);
    max_rows_ = needs_all ? INT64_MAX : layout.request.max_rows();
  }

  // With a limit on the rows there is one piece, so that nothing after them is looked at.
  void parse(const Bytes& bytes) const {
    try {
      const bool has_limit = max_rows_ < std::ssize(layout_.body);
      parse_pieces(bytes, has_limit ? std::vector{layout_.body} : split_lines(layout_.body));
    } catch (const FieldCrossesPieces&) {
      parse_pieces(bytes, {layout_.body});
    }
  }

 private:
  FieldCursor cursor_at(const char* at) const {
    return {{at, layout_.body.end()}, layout_.sample.dialect};
  }

  void parse_pieces(const Bytes& bytes, const std::vector<std::string_view>& texts) const {
    std::vector<Slot> slots = slots_for_lines(texts, 2 * width_, options_.stop);
    for (Slot& slot : slots) slot.room = std::min(slot.room, max_rows_);
    Array<Value> values(place_slots(slots) * width_);
    std::vector<Piece> pieces(texts.size());
    for_each_piece(texts.size(), options_.stop, [&](std::size_t at) {
      pieces[at] = parse_piece(texts[at], slots[at], values.data() + slots[at].begin * width_);
      bytes.release(texts[at]);
    });
    close_gaps(values, slots, width_);
    Piece all;
    for (Piece& piece : pieces) all.merge(piece);

    std::int64_t rows = std::ssize(values) / width_;
    if (layout_.promised_rows && std::min(*layout_.promised_rows, max_rows_) != rows) {
      fail("the first line promises {} rows, but the file has {}", *layout_.promised_rows, rows);
    }
    if (!options_.decimal && rows > 0) check_marks(all.shown);
    for (std::size_t kind = 0; kind < kOddLines.size(); ++kind) {
      const auto& [count, line] = all.odd[kind];
      if (count == 0) continue;
      layout_.note("{}{}: {}", kOddLines[kind], line.empty() ? "" : ", such as " + quote(line),
                   count);
    }
    if (rows > 2 && !layout_.promised_rows && drop_total(values, all)) --rows;
    layout_.dataset.matrix = Matrix::dense(rows, width_, std::move(values));
    layout_.dataset.row_names = std::move(all.names);
  }

  Piece parse_piece(std::string_view text, Slot& slot, Value* out) const {
    Piece piece;
    piece.shown.resize(places_.size());
    FieldCursor line = cursor_at(text.begin());
    std::int64_t rows = 0;
    for (; line.position() < text.end() && rows < max_rows_; line.next_record()) {
      if (!is_row(line, piece)) continue;
      if (rows % 1024 == 0 && options_.stop.stop_requested()) throw Interrupted();
      piece.last_row = line.position();
      if (rows == 0) piece.first_row = piece.last_row;
      parse_row(line, piece, out + rows++ * width_);
    }
    if (line.position() > cursor_at(text.end()).position()) throw FieldCrossesPieces();
    slot.used = rows;
    return piece;
  }

  // Not so for a comment, or a line with nothing but separators.
  bool is_row(const FieldCursor& start, Piece& piece) const {
    if (is_digit(*start.position()) || start.at('-')) return true;
    FieldCursor line = start;
    const bool is_list = places_.size() == 1;
    if (!line.skip_blanks()) {
      if (is_list && line.position() < content_end_) piece.see(kHollow, "");
      return false;
    }
    if (starts_with_comment_mark(line.rest())) {
      if (layout_.promised_rows) return true;
      const Record record = take_record(line);
      const Marked kind = layout_.judge_marked(record);
      if (kind != Marked::comment)
        piece.see(kind == Marked::row ? kMarkedRow : kRowShapedComment, record.line());
      return kind == Marked::row;
    }
    // In a single column, "" is how pandas writes NaN.
    if (is_list && line.at('"')) return true;
    while (line.has_field()) {
      if (!line.field().text.empty()) return true;
    }
    piece.see(kHollow, "");
    return false;
  }

  void parse_row(FieldCursor& line, Piece& piece, Value* out) const {
    const std::span places(places_);  // As locals, these stay in registers.
    const std::span shown(piece.shown);
    for (std::size_t column = 0; column < places.size(); ++column) {
      const std::int64_t place = places[column];
      if (!line.has_field()) {
        if (place >= 0 || layout_.kinds[column] != Kind::empty) fail_on_length(line, column);
        if (column == names_column_) piece.names.emplace_back();
      } else if (place >= 0) {
        out[place] = take_value(line, column, shown[column]);
      } else {
        const Field field = line.field();
        if (column == names_column_) piece.names.push_back(field.unescaped());
        if (!layout_.is_skipped[column] && layout_.kinds[column] != Kind::row_names &&
            to_number(field.text, mark_)) {
          fail_on_mixed(column);
        }
      }
    }
    std::size_t fields = places_.size();
    bool has_extra = false;
    for (; line.has_field(); ++fields) has_extra |= !line.field().text.empty();
    if (has_extra) fail_on_length(line, fields);
  }

  Value take_value(FieldCursor& line, std::size_t column, std::uint8_t& shown) const {
    if constexpr (std::is_integral_v<Value>) {
      const std::optional<std::int64_t> value = to_integer(line.field().text);
      if (!value) throw NotAnInteger();
      return *value;
    } else {
      const char* const begin = line.position();
      const Number number = line.take_number(bare_mark_);
      if (number.end == nullptr) [[unlikely]] {
        return odd_value(line.field().text, column, shown);
      }
      if ((shown & (number.mark == nullptr ? kWhole : kFraction)) == 0)
        shown |= spelling_shown(begin, number);
      return number.value;
    }
  }

  // For a field that is no bare number.
  double odd_value(std::string_view text, std::size_t column, std::uint8_t& shown) const {
    if (const std::optional<Number> number = to_number(text, mark_)) {
      shown |= spelling_shown(text.data(), *number);
      return number->value;
    }
    if (const std::optional<double> value = to_grouped_number(text, mark_)) {
      shown |= kGrouped | (text.find(mark_) != std::string_view::npos ? kFraction : 0);
      return *value;
    }
    if (const auto value = to_non_finite(text); value && layout_.request.is_array) return *value;
    // A column of words is a feature only if the user has named it.
    if (const std::string word = lowercase(text);
        layout_.kinds[column] == Kind::text && (word == "true" || word == "false")) {
      return word == "true" ? 1 : 0;
    }
    const std::string place = layout_.describe(column);
    if (spelling_of(text) != Spelling::number) {
      if (text.starts_with('[')) layout_.refuse_lists();
      fail_at(text.data(), "{}: {}{}", place, explain_non_number(text), way_out(column, text));
    }
    if (options_.decimal) {
      fail_at(text.data(), "{}: {} does not go with {}", place, quote(text), decimal_option(mark_));
    }
    if (!proof_.empty()) {
      fail_at(std::max(text.data(), proof_.data()), "both {} and {} occur; use one decimal mark",
              quote(text), quote(proof_));
    }
    // Between commas or alone on its line, "1,5" may as well be a list.
    if (layout_.separator() != ',' && (places_.size() > 1 || mark_ == ',')) {
      throw NeedsOtherMark(text);
    }
    fail_at(text.data(), "{}: {} may have a decimal comma; if so, use {}", place, quote(text),
            decimal_option(','));
  }

  static std::string decimal_option(char mark) {
    return option("decimal", mark == '.' ? "point" : "comma");
  }

  std::string way_out(std::size_t column, std::string_view text) const {
    const std::string line = layout_.without_line(text.data());
    if (width_ == 1 || !options_.use_columns.empty()) return ". To leave out the line, use " + line;
    return fmt::format(". To leave out the line, use {}, and for the column {}", line,
                       layout_.without_columns({&column, 1}));
  }

  // The first cell of `column` that passes `test`, for a message.
  template <class Test>
  std::string_view find_cell(std::size_t column, const Test& test) const {
    FieldCursor line = cursor_at(layout_.body.data());
    for (Piece unused; !line.at_end();) {
      const bool counts = is_row(line, unused);
      const Record record = take_record(line);
      if (!counts || !test(record[column].text)) continue;
      return column < record.cells.size() ? record[column].text : record.line().substr(0, 0);
    }
    return layout_.body.substr(0, 0);
  }

  [[noreturn]] void fail_on_mixed(std::size_t column) const {
    const std::string_view text = find_cell(
        column, [](std::string_view cell) { return spelling_of(cell) != Spelling::number; });
    fail_at(text.data(), "{} has numbers on some lines, but here {}. To leave it out, use {} or {}",
            layout_.describe(column), explain_non_number(text),
            layout_.without_columns({&column, 1}), option("id_column", std::int64_t(column)));
  }

  [[noreturn]] void fail_on_length(const FieldCursor& line, std::size_t fields) const {
    fail_at(line.position(),
            "this line has {} field{}, but the other rows have {}; if it is no row, use {}", fields,
            fields == 1 ? "" : "s", places_.size(), layout_.without_line(line.position()));
  }

  // A mark before three digits may be decimal or separate thousands. Any fraction in the file shows
  // the decimal mark, but only one in the same column shows that "1 064" is no code or list.
  void check_marks(std::span<const std::uint8_t> shown) const {
    const bool mark_is_certain = layout_.separator() == ',' ||
                                 std::ranges::any_of(shown, [](int x) { return x & kFraction; });
    bool is_noted = false;
    for (const std::size_t column : layout_.features) {
      const auto has = [&](int bits) { return (shown[column] & bits) != 0; };
      if (has(kFraction)) continue;
      const bool groups_in_doubt = has(kGrouped) && !(has(kThreePlaces) && mark_is_certain);
      const bool places_in_doubt = has(kThreePlaces) && !mark_is_certain;
      // A column of nothing but three places is what a fixed format writes.
      if (!groups_in_doubt && !(places_in_doubt && (has(kWhole) || !is_noted))) continue;
      const std::string_view text = find_cell(column, [&](std::string_view cell) {
        return to_grouped_number(cell, groups_in_doubt ? mark_ : other_mark(mark_)).has_value();
      });
      if (groups_in_doubt || has(kWhole)) {
        fail_at(text.data(),
                "{}: {} may have a thousands separator; say which mark is decimal with {} or {}",
                layout_.describe(column), quote(text), decimal_option('.'), decimal_option(','));
      }
      layout_.note("numbers such as {} are read with a decimal {}", quote(text),
                   mark_ == '.' ? "point" : "comma");
      is_noted = true;
    }
  }

  bool drop_total(Array<Value>& values, Piece& all) const {
    const std::int64_t rows = std::ssize(values) / width_;
    const DenseView matrix{.values = values.data(), .rows = rows, .columns = width_};
    for (const std::int64_t row : {rows - 1, std::int64_t{0}}) {
      FieldCursor line = cursor_at(row == 0 ? all.first_row : all.last_row);
      const Record record = take_record(line);
      if (!is_total(layout_, record, matrix, row, mark_)) continue;
      layout_.note("the {} row, {}, left out: it sums the others", row == 0 ? "first" : "last",
                   quote(record.line()));
      values.erase(values.begin() + row * width_, values.begin() + (row + 1) * width_);
      if (!all.names.empty()) all.names.erase(all.names.begin() + row);
      return true;
    }
    return false;
  }

  Layout& layout_;
  const ReadOptions& options_;
  std::int64_t width_;
  // For each column of the file, that of the matrix, or -1.
  std::vector<std::int64_t> places_;
  char mark_;
  // For numbers without quotes, which cannot hold the separator.
  char bare_mark_;
  std::string_view proof_;
  const char* content_end_;
  std::size_t names_column_ = SIZE_MAX;
  std::int64_t max_rows_ = 0;
};

}  // namespace

void parse_rows(const Bytes& bytes, Layout& layout) {
  // Semicolons come from the countries that write a decimal comma.
  const char mark = layout.request.options.decimal.value_or(layout.separator() == ';' ? ',' : '.');
  const auto as_float64 = [&] {
    try {
      Parser<double>(layout, mark).parse(bytes);
    } catch (const NeedsOtherMark& found) {
      Parser<double>(layout, other_mark(mark), found.number).parse(bytes);
    }
  };
  try {
    layout.request.is_array ? Parser<std::int64_t>(layout, mark).parse(bytes) : as_float64();
  } catch (const NotAnInteger&) {
    as_float64();
  }
}

}  // namespace nearkin::io
