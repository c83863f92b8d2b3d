// Parts the top of a file into titles, a header, units and the first row. Only a line without
// numbers, or one above the header, is certain to be no row.

#include <set>

#include "io/text/delimited/layout.hpp"

namespace nearkin::io {
namespace {

class HeaderFinder {
 public:
  explicit HeaderFinder(Layout& layout)
      : layout_(layout), kinds_(layout.kinds), lines_(layout.sample.records) {}

  void find() {
    start_at(lines_.data());
    take_size_line();
    vote_on_kinds();
    if (layout_.promised_rows) return;
    for (Record& line : layout_.sample.records) {
      line.is_marked = line.is_marked && layout_.judge_marked(line) != Marked::row;
    }
    start_at(lines_.data());
    const auto first = std::ranges::find_if(lines_, [&](const Record& x) { return is_row(x); });
    const Record* const first_row = first != lines_.end() ? &*first : layout_.rows[0];
    if (wanted_ != false) find_words_above(first_row);
    pass_titles(first_row);
    if (header_ == nullptr) refuse_split_decimals();
    if (wanted_ != false && !layout_.rows.empty()) judge_numbers_on_top();
    take_names();
    if (titles_.empty()) return;
    layout_.note("lines above the rows left out as titles or units, such as {}: {}",
                 quote(titles_[0]->line()), titles_.size());
  }

 private:
  void start_at(const Record* start) {
    rest_ = lines_.subspan(start - lines_.data());
    layout_.body = {rest_.empty() ? lines_.back().end : start->begin, layout_.text.end()};
    layout_.rows.clear();
    for (const Record& line : rest_) {
      if (layout_.sample.is_typical(line)) layout_.rows.push_back(&line);
    }
  }

  // Below word2vec's `rows columns`, each line starts with a word, whatever that looks like.
  void take_size_line() {
    const Record& top = *std::ranges::find_if(lines_, &Record::is_content);
    const std::size_t width = layout_.sample.width;
    if (layout_.separator() != ' ' || top.cells.size() != 2 || top[0].is_quoted ||
        !to_integer(top[0].text) || to_integer(top[1].text) != width - 1 ||
        (width == 2 && !lines_.back()[0].is_word())) {
      return;
    }
    layout_.promised_rows = to_integer(top[0].text);
    layout_.sample.dialect.has_quotes = false;
    start_at(&top + 1);
  }

  void vote_on_kinds() {
    for (std::size_t at = 0; at < layout_.sample.width; ++at) {
      const bool is_empty =
          layout_.count_cells(at, [](const Cell& x) { return !x.text.empty(); }) == 0;
      const bool is_text =
          layout_.count_cells(at, &Cell::is_word) > layout_.count_cells(at, &Cell::is_numeric);
      kinds_.push_back(is_empty ? Kind::empty : is_text ? Kind::text : Kind::numbers);
      if (!is_empty) width_ = at + 1;
    }
    if (layout_.promised_rows) kinds_[0] = Kind::row_names;
    numeric_ = std::ranges::count(kinds_, Kind::numbers);
  }

  // These three look at the columns of numbers alone.
  std::ptrdiff_t numbers(const Record& line) const {
    return layout_.tally(line, &Cell::is_numeric);
  }
  std::ptrdiff_t words(const Record& line) const { return layout_.tally(line, &Cell::is_word); }
  std::ptrdiff_t distinct(const Record& line) const {
    std::set<std::string_view> seen;
    return layout_.tally(line, [&](const Cell& cell) { return seen.insert(cell.text).second; });
  }

  bool is_row(const Record& line) const {
    return !line.is_marked && line.cells.size() >= width_ && 2 * numbers(line) > numeric_;
  }

  // R's write.table gives row names no name, and quotes names but no values.
  bool is_one_short(const Record& line) const { return line.cells.size() + 1 == width_; }
  bool is_header(const Record& line) const {
    if (!line.is_content() || line.filled > kinds_.size()) return false;
    if (line.filled >= width_) return words(line) > numbers(line);
    if (!is_one_short(line)) return false;
    if (line[0].is_quoted && !(*layout_.rows.back())[1].is_quoted) return true;
    const bool has_row_numbers =
        line.filled > 1 && (wanted_ == true || layout_.counts_rows_from(1));
    return 8 * line.numbers < line.filled &&
           (kinds_[0] == Kind::text || line[0].is_quoted || has_row_numbers);
  }

  // Of header lines that touch, as groups, names and units do, the most varied has the names.
  void find_words_above(const Record* first_row) {
    for (const Record* line = lines_.data(); line != first_row; ++line) {
      const bool touches = header_ != nullptr && is_header(line[-1]);
      if (is_header(*line) && (!touches || distinct(*line) > distinct(*header_))) header_ = line;
    }
    if (header_ == nullptr) return;
    for (const Record* line = lines_.data(); line != header_; ++line) {
      if (line->is_content()) titles_.push_back(line);
    }
    start_at(header_ + 1);
    // A row with 1O for 10, or with one word for "not measured", is a line of words too.
    const Record& header = *header_;
    if (wanted_ || header[0].is_quoted || header[0].text.empty() || is_one_short(header)) return;
    const auto is_like_number = [](const Cell& x) {
      return parse_number(x.text.begin(), x.text.end()).end != nullptr;
    };
    if (std::ranges::all_of(header.cells, is_like_number) ||
        (numeric_ > 1 && distinct(header) == 1 && header_ + 1 == first_row)) {
      fail_at(header.begin, "{} may be a header or a damaged row; correct it, or use {}",
              quote(header.line()), option("header", true));
    }
    if (width_ == 1) layout_.note("{} is read as the header", quote(header.line()));
  }

  // Whatever may be a row is left to the parser, which reports its fault.
  bool is_title(const Record& line) const {
    if (header_ != nullptr) {
      const bool has_row_name =
          kinds_[0] == Kind::text && line[0].is_word() && line[0].text.find_first_of("([") != 0;
      return numbers(line) == 0 && words(line) > 0 && numeric_ > 1 && !has_row_name;
    }
    // A row that was saved with another separator is one long word that starts with a digit.
    return line[0].is_word() && !is_digit(line[0].text[0]) && line.numbers == 0 &&
           (line.filled < width_ || words(line) > 0);
  }

  void pass_titles(const Record* first_row) {
    const Record* start = rest_.data();
    for (const Record* line = start; line < first_row; ++line) {
      if (!line->is_content()) continue;
      if (!is_title(*line)) break;
      titles_.push_back(line);
      start = line + 1;
    }
    start_at(start);
    if (header_ != nullptr || start != first_row || titles_.empty() || wanted_ == false) return;
    // Unquoted decimal commas and R's row names show in nothing but a header that is too short.
    const Record& line = *titles_.back();
    const bool may_be_of_r = is_one_short(line) && to_integer((*first_row)[0].text);
    if (line.filled == 1 || (layout_.separator() == ' ' && !may_be_of_r)) return;
    fail_at(
        line.begin,
        "this header has {} names, but the rows have {} fields; {}, and if it is a title, use {}",
        line.filled, width_,
        may_be_of_r ? "if column 0 holds row names, as from R, use " + option("header", true)
                    : "quote any field that holds the separator",
        layout_.without_line(line.begin));
  }

  // One column of decimal commas looks like two columns of whole numbers.
  void refuse_split_decimals() const {
    const ReadOptions& options = layout_.request.options;
    if (layout_.separator() != ',' || kinds_.size() != 2 || options.decimal || options.delimiter)
      return;
    const Record& top = *layout_.rows[0];
    bool has_sign = !titles_.empty() && titles_.back() + 1 == &top;
    for (const Record& row : rest_) {
      if (!row.is_content()) continue;
      if (spelling_of(row.line()) < Spelling::number) return;
      has_sign |= row.cells.size() == 1 || (row[1].text.size() > 1 && row[1].text[0] == '0');
    }
    const std::string ways = fmt::format("one number with {}, and two with {}",
                                         option("decimal", "comma"), option("decimal", "point"));
    if (has_sign) fail_at(top.begin, "{} is {}; say which", quote(top.line()), ways);
    if (layout_.request.is_array && layout_.rows.size() > 1) {
      layout_.note("{} is read as two numbers: it is {}", quote(top.line()), ways);
    }
  }

  void judge_numbers_on_top() {
    const Record& top = *layout_.rows[0];
    // The parser is to report a damaged line above.
    if (std::any_of(rest_.data(), &top, std::mem_fn(&Record::is_content))) return;
    const FirstRow verdict = judge_first_row(layout_);
    if (header_ != nullptr) {
      // For nested column names pandas writes a line for each level, and then the index's name.
      const bool is_nested =
          distinct(*header_) < numeric_ ||
          (&top != &lines_.back() && (&top)[1].numbers == 0 && (&top)[1].is_content());
      if (wanted_ || &top != header_ + 1 || !is_nested || verdict == FirstRow::data) return;
      fail_at(top.begin, "{} may belong to the header; if so, use {}, and if it is a row, {}",
              quote(top.line()), layout_.without_line(top.begin), option("header", true));
    }
    if (!wanted_ && verdict == FirstRow::data) return;
    if (!wanted_ && verdict == FirstRow::doubtful) {
      fail_at(top.begin, "{} may be a header or a row; say which with {} or {}", quote(top.line()),
              option("header", true), option("header", false));
    }
    // The user may mean a line of names that was passed over, and must not lose a row then.
    if (verdict == FirstRow::data && (!titles_.empty() || commented_names().filled > 0)) {
      const Record& other = titles_.empty() ? (&top)[-1] : *titles_.back();
      fail_at(other.begin,
              "{} may mean {} or the first line of numbers; leave the option out for the first, "
              "and add {} for the second",
              option("header", true), quote(other.line()), layout_.without_line(other.begin));
    }
    if (!wanted_ && !top[0].text.empty())
      layout_.note("{} is read as the header", quote(top.line()));
    header_ = &top;
    start_at(header_ + 1);
  }

  // numpy.savetxt writes its header as a comment right above the rows.
  Record commented_names() const {
    const Record* const top = layout_.rows[0];
    if (top == lines_.data() || !top[-1].is_marked) return {};
    std::string_view comment = top[-1].line();
    comment.remove_prefix(std::min(comment.find_first_not_of("#% "), comment.size()));
    FieldCursor cursor(comment, {.separator = layout_.separator()});
    const Record names = take_record(cursor);
    return names.filled == width_ ? names : Record{};
  }

  void take_names() {
    std::vector<std::string>& names = layout_.names;
    layout_.has_header = header_ != nullptr;
    const Record line = header_ != nullptr ? *header_ : commented_names();
    if (header_ != nullptr && is_one_short(line)) names.emplace_back();
    for (const Cell& cell : line.cells) names.emplace_back(trim(cell.unescaped()));
    // Trailing separators make no column.
    while (kinds_.size() > width_ && !layout_.has_name(kinds_.size() - 1)) kinds_.pop_back();
    if (!names.empty()) names.resize(kinds_.size());
    // R and pandas give row names no name, and R quotes them even where they are numbers.
    const auto quotes_only_name = [&](const Record* row) {
      return (*row)[0].is_quoted && to_integer((*row)[0].text) &&
             layout_.tally(*row, &Cell::is_quoted) == 1;
    };
    if (header_ != nullptr ? names[0].empty() && kinds_[0] != Kind::empty && width_ > 1
                           : numeric_ > 1 && std::ranges::all_of(layout_.rows, quotes_only_name)) {
      numeric_ -= std::exchange(kinds_[0], Kind::row_names) == Kind::numbers ? 1 : 0;
    }
  }

  Layout& layout_;
  std::vector<Kind>& kinds_;
  std::span<const Record> lines_;
  // Those of the body.
  std::span<const Record> rest_;
  std::optional<bool> wanted_ = layout_.request.options.header;
  std::ptrdiff_t& numeric_ = layout_.numeric_columns;
  // Up to the last column that is not empty.
  std::size_t width_ = 0;
  const Record* header_ = nullptr;
  std::vector<const Record*> titles_;
};

}  // namespace

void find_header(Layout& layout) { HeaderFinder(layout).find(); }

Marked Layout::judge_marked(const Record& line) const {
  const std::ptrdiff_t wanted = numeric_columns - (kinds[0] == Kind::numbers ? 1 : 0);
  const auto values = tally(line, [&](const Cell& cell) {
    return &cell != &line[0] && (cell.is_numeric() || cell.spelling == Spelling::missing);
  });
  const bool fits = values == wanted && line.filled <= kinds.size();
  if (kinds[0] == Kind::text || (kinds[0] == Kind::row_names && !line.has_lone_mark())) {
    // A damaged row should get its error, but "# text" must fit exactly, as most comments start so.
    return fits || (!line.has_lone_mark() && 2 * values >= wanted) ? Marked::row : Marked::comment;
  }
  // A spreadsheet shows ### for a number that is wider than its column.
  if (fits && line[0].spelling == Spelling::missing) return Marked::row;
  return fits && (values > 0 || !line.has_lone_mark()) ? Marked::row_shaped_comment
                                                       : Marked::comment;
}

}  // namespace nearkin::io
