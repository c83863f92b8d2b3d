// Every guess here either shows in a note or is checked against each row later, and a line that may
// be a damaged row is never passed over as a title.

#include "io/delimited_layout.hpp"

#include <algorithm>

#include "io/delimited_sample.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace nearkin::io {
namespace {

bool is_content(const Record& record) { return record.filled > 0 && !record.is_marked; }

// Whatever separates them: unlike a title, a row that was saved differently is mostly numbers.
bool is_mostly_numbers(const Record& record) {
  std::string text;
  for (const Cell& cell : record.cells) text.append(cell.text).push_back(' ');
  std::ranges::replace_if(text, [](char c) { return c == ',' || c == ';' || c == '|'; }, ' ');
  int numbers = 0;
  int others = 0;
  for (Tokenizer words(text); words.skip_blanks();) ++(to_number(words.word()) ? numbers : others);
  return numbers > others;
}

class Guesser {
 public:
  Guesser(std::string_view text, const Request& request)
      : text_(text), request_(request), sample_(take_sample(text)), records_(sample_.records) {}

  Layout guess() && {
    layout_.separator = sample_.separator;
    if (sample_.width == 0) {
      refuse_words_only();
      return std::move(layout_);
    }
    vote_on_roles();
    find_start();
    if (header_ != nullptr) {
      take_header(*header_);
    } else {
      take_commented_header();
    }
    // Trailing separators make no column.
    while (layout_.roles.size() > 1 && layout_.roles.back() == Role::empty &&
           !layout_.has_name(layout_.roles.size() - 1)) {
      layout_.roles.pop_back();
    }
    if (!layout_.names.empty()) layout_.names.resize(layout_.roles.size());
    const ReadOptions& options = request_.options;
    for (const std::string& column : options.skip_columns) role_named(column) = Role::skipped;
    if (options.id_column) role_named(*options.id_column) = Role::id;
    if (start_ < records_.size()) layout_.body = {records_[start_].begin, text_.end()};
    return std::move(layout_);
  }

 private:
  // What a line has in the columns that hold numbers.
  struct Tally {
    std::size_t numbers = 0;
    std::size_t words = 0;
    std::size_t missing = 0;
  };

  Tally tally(const Record& record) const {
    Tally result;
    for (std::size_t at = 0; at < std::min(record.filled, layout_.roles.size()); ++at) {
      if (layout_.roles[at] != Role::feature) continue;
      if (record[at].is_numeric()) ++result.numbers;
      if (record[at].spelling == Spelling::word) ++result.words;
      if (record[at].spelling == Spelling::missing) ++result.missing;
    }
    return result;
  }

  void refuse_words_only() const {
    if (std::ranges::count_if(records_, is_content) < 2) return;  // At most a header.
    const auto first = std::ranges::find_if(records_, is_content);
    std::string_view rest(first->begin, text_.end());
    fail_at(first->begin,
            "no column of numbers was found between commas, semicolons, tabs or "
            "spaces; the text starts with {}",
            quote(trim(take_line(rest))));
  }

  void vote_on_roles() {
    std::vector<Tally> votes(sample_.width);
    for (const Record& record : records_) {
      if (!sample_.is_typical(record)) continue;
      for (std::size_t at = 0; at < votes.size(); ++at) {
        if (record[at].is_numeric()) ++votes[at].numbers;
        if (record[at].spelling == Spelling::word) ++votes[at].words;
        if (record[at].spelling == Spelling::missing) ++votes[at].missing;
      }
    }
    for (const Tally& vote : votes) {
      if (vote.words > vote.numbers) {
        layout_.roles.push_back(Role::text);
      } else {
        layout_.roles.push_back(vote.numbers + vote.missing > 0 ? Role::feature : Role::empty);
      }
    }
    layout_.starts_with_text = layout_.roles[0] == Role::text;
    features_ = std::ranges::count(layout_.roles, Role::feature);
    used_width_ = layout_.roles.size();
    while (layout_.roles[used_width_ - 1] == Role::empty) --used_width_;
  }

  bool is_whole_row(const Record& record) const {
    if (record.is_marked && !layout_.is_row_despite_mark(record)) return false;
    return record.cells.size() >= used_width_ && 2 * tally(record).numbers > features_;
  }

  // R's write.table leaves out the name of the row names.
  bool is_one_short(const Record& record) const {
    if (record.cells.size() + 1 != used_width_ || record.filled + 1 != used_width_) return false;
    if (layout_.roles[0] == Role::text || record[0].is_quoted) return true;
    std::int64_t expected = 1;
    return record.filled > 1 && std::ranges::all_of(records_, [&](const Record& row) {
             return !sample_.is_typical(row) || to_integer(row[0].text) == expected++;
           });
  }

  bool is_header(const Record& record) const {
    if (!is_content(record)) return false;
    if (is_one_short(record)) return 8 * record.numbers < record.filled;
    if (record.filled < used_width_) return false;
    const Tally found = tally(record);
    return found.words > found.numbers && record.filled <= layout_.roles.size();
  }

  // Column names that are numbers: pandas' 0, 1, 2 and so on, or years.
  bool is_numbered_header(std::size_t at) const {
    const Record& record = records_[at];
    const bool has_corner = record[0].spelling == Spelling::empty && used_width_ > 1;
    const auto later = std::span(records_).subspan(at + 1);
    // R quotes names, and no values.
    if (has_corner && record[1].is_quoted && !later.empty() && !later[0][1].is_quoted) return true;
    const bool has_label = record[0].spelling == Spelling::word;
    if (has_corner && layout_.roles[0] == Role::text &&
        std::ranges::none_of(later, [&](const Record& row) {
          return sample_.is_typical(row) && row[0].spelling == Spelling::empty;
        })) {
      return true;
    }
    const std::size_t skip = has_corner || has_label ? 1 : 0;
    const std::int64_t first = to_integer(record[skip].text).value_or(-1);
    const bool are_years = first >= 1800 && first <= 2100;
    if (first != 0 && !are_years) return false;
    for (std::size_t column = skip; column < record.filled; ++column) {
      if (record[column].text != std::to_string(first + column - skip)) return false;
    }
    if (has_corner) return true;
    if (record.filled - skip < 3) return false;
    if (are_years) return has_label;
    // Whole numbers above nothing but fractions are no row.
    const auto is_float_row = [&](const Record& row) {
      return std::ranges::none_of(row.cells, [](const Cell& x) { return to_integer(x.text) >= 0; });
    };
    const bool is_header =
        std::ranges::any_of(later, is_content) && std::ranges::all_of(later, is_float_row);
    if (!is_header) counts_from_zero_ = true;
    return is_header;
  }

  void find_start() {
    auto row = std::ranges::find_if(records_, [&](const Record& x) { return is_whole_row(x); });
    if (row == records_.end()) {
      row = std::ranges::find_if(records_, [&](const Record& x) { return sample_.is_typical(x); });
    }
    const std::size_t first_row = row - records_.begin();
    const std::optional<bool> wanted = request_.options.header;
    std::size_t at = 0;
    // Of header lines that touch, as names and units do, the first of the fullest has the names.
    for (bool touches = false; wanted != false && at < first_row; ++at) {
      const bool fits = is_header(records_[at]);
      if (fits && (!touches || named_cells(records_[at]) > named_cells(*header_))) {
        header_ = &records_[at];
      }
      touches = fits;
    }
    at = header_ != nullptr ? header_ - records_.data() + 1 : 0;
    while (at < first_row && !may_be_row(records_[at])) ++at;
    start_ = at;
    if (header_ == nullptr && wanted != false) take_numeric_header(wanted.has_value());
    const auto above = std::span(records_).first(start_);
    const auto passed = std::ranges::count_if(above, is_content) - (header_ != nullptr ? 1 : 0) -
                        (layout_.promised_rows ? 1 : 0);
    if (passed > 0) {
      layout_.notes.push_back(
          fmt::format("{} above the data left out, as a title or units",
                      passed == 1 ? "1 line" : fmt::format("{} lines", passed)));
    }
  }

  static std::size_t named_cells(const Record& record) {
    return std::ranges::count(record.cells, Spelling::word, &Cell::spelling);
  }

  // For a line above the first whole row. If so, parsing starts there and reports its fault.
  bool may_be_row(const Record& record) {
    if (record.is_marked) return layout_.is_row_despite_mark(record);
    if (record.filled == 0) return false;
    if (sample_.separator == ' ' && record.cells.size() == 2 && layout_.roles[0] == Role::text &&
        to_integer(record[1].text) == sample_.width - 1 && to_integer(record[0].text)) {
      layout_.promised_rows = to_integer(record[0].text);
      return false;
    }
    const Tally found = tally(record);
    if (header_ != nullptr) return found.numbers > 0 || found.words == 0 || features_ == 1;
    if (record[0].spelling != Spelling::word) return record.numbers + found.missing > 0;
    if (is_mostly_numbers(record)) return true;
    if (layout_.roles[0] == Role::text || record.cells.size() == sample_.width) {
      if (found.numbers + found.missing > 0 && found.words <= found.numbers) return true;
    }
    // Unquoted decimal commas show in nothing but a header that is too short.
    const bool is_next_to_data = &record != &records_.back() && is_whole_row(*(&record + 1));
    if (sample_.separator != ' ' && is_next_to_data && record.filled > 1 &&
        record.cells.size() != sample_.width && request_.options.header != false) {
      fail_at(record.begin,
              "this header has {} names, but the rows have {} fields; quote any field "
              "that holds the separator and use decimal points, or start a title with #",
              record.filled, used_width_);
    }
    return false;
  }

  void take_numeric_header(bool is_forced) {
    if (is_forced || is_numbered_header(start_)) {
      if (!is_forced && records_[start_][0].spelling != Spelling::empty) {
        layout_.notes.emplace_back(
            "the first row counts up, so it is taken for a header; if it "
            "is data, use --header no");
      }
      header_ = &records_[start_++];
    } else if (counts_from_zero_) {
      layout_.notes.emplace_back(
          "the first row counts up from 0, and is read as data; if it is a "
          "header, use --header yes");
    }
  }

  void take_header(const Record& header) {
    layout_.names_are_certain = true;
    if (is_one_short(header)) layout_.names.emplace_back();
    for (const Cell& cell : header.cells) layout_.names.push_back(cell.unescaped());
    const bool is_unnamed = layout_.names[0].empty() || layout_.names[0] == "Unnamed: 0";
    if (is_unnamed && layout_.roles[0] != Role::empty && used_width_ > 1) {
      layout_.roles[0] = Role::row_names;
    }
  }

  // As numpy.savetxt writes it.
  void take_commented_header() {
    if (start_ == 0 || !records_[start_ - 1].is_marked) return;
    std::string_view comment(records_[start_ - 1].begin, records_[start_].begin);
    comment.remove_prefix(std::min(comment.find_first_not_of("#% "), comment.size()));
    Tokenizer line(comment, sample_.separator);
    const Record record = take_record(line, false);
    if (record.filled != used_width_) return;
    for (const Cell& cell : record.cells) layout_.names.push_back(cell.unescaped());
  }

  // A position wins over a name that is a number, as those of pandas are.
  Role& role_named(const std::string& column) {
    const auto& names = layout_.names;
    const std::int64_t count = std::ssize(layout_.roles);
    if (const auto name = std::ranges::find(names, column);
        name != names.end() && !to_integer(column)) {
      if (std::ranges::count(names, column) > 1) {
        fail("several columns are named {}; give a position, from 0", quote(column));
      }
      return layout_.roles[name - names.begin()];
    }
    const std::int64_t position = to_integer(column).value_or(count);
    if (position >= -count && position < count) return layout_.roles[(position + count) % count];
    if (const auto name = std::ranges::find(names, column); name != names.end()) {
      return layout_.roles[name - names.begin()];
    }
    std::string known = names.empty() ? "there is no header" : "the header has";
    for (std::size_t at = 0; at < std::min<std::size_t>(names.size(), 8); ++at) {
      known += (at == 0 ? " " : ", ") + quote(names[at]);
    }
    fail("there is no column {}: positions run from 0 to {}, and {}{}", quote(column), count - 1,
         known, names.size() > 8 ? ", ..." : "");
  }

  std::string_view text_;
  const Request& request_;
  const Sample sample_;
  const std::vector<Record>& records_;
  Layout layout_;
  std::size_t features_ = 0;
  // Up to the last column that is not empty.
  std::size_t used_width_ = 0;
  const Record* header_ = nullptr;
  std::size_t start_ = 0;
  mutable bool counts_from_zero_ = false;
};

}  // namespace

bool Layout::is_row_despite_mark(const Record& record) const {
  const std::string_view name = record[0].text.substr(1);
  if (!starts_with_text || name.starts_with(' ')) return false;
  std::size_t features = 0;
  std::size_t numbers = 0;
  for (std::size_t at = 0; at < std::min(roles.size(), record.filled); ++at) {
    features += roles[at] == Role::feature ? 1 : 0;
    numbers += roles[at] == Role::feature && record[at].is_numeric() ? 1 : 0;
  }
  // Between blanks, every comment starts with a field that is the mark alone.
  if (name.empty()) return numbers == features && record.filled == roles.size();
  return numbers > 0 && 2 * numbers >= features;
}

std::string Layout::describe(std::size_t column) const {
  if (!has_name(column)) return fmt::format("column {}", column);
  return fmt::format("column {} ({})", column, quote(names[column]));
}

Layout find_layout(std::string_view text, const Request& request) {
  if (request.options.format == Format::automatic && format_of_text(text) == Format::libsvm) {
    fail(
        "this looks like LIBSVM text, with index:value pairs; use --format libsvm, or else "
        "--format csv");
  }
  return Guesser(text, request).guess();
}

}  // namespace nearkin::io
