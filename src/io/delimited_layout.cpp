// A guess that could change the numbers shows in a note or is checked against each row later, and
// one that is too close to call is an error that names the option. Lines of words above the data
// are left out as titles or units, which a first row without any number also looks like.

#include "io/delimited_layout.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "io/delimited_header.hpp"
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

// Such as 1O for 10, but also 400nm.
bool starts_like_number(const Cell& cell) {
  return parse_number(cell.text.begin(), cell.text.end()).end != nullptr;
}

class Guesser {
 public:
  Guesser(std::string_view text, const Request& request)
      : text_(text),
        request_(request),
        sample_(take_sample(text, request.options.decimal)),
        records_(sample_.records) {}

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
      take_quoted_row_names();
    }
    // Trailing separators make no column.
    while (layout_.roles.size() > 1 && layout_.roles.back() == Role::empty &&
           !layout_.has_name(layout_.roles.size() - 1)) {
      layout_.roles.pop_back();
    }
    if (!layout_.names.empty()) layout_.names.resize(layout_.roles.size());
    const ReadOptions& options = request_.options;
    const std::vector<Role> guessed = layout_.roles;
    for (const std::string& column : options.skip_columns) role_named(column) = Role::skipped;
    if (options.id_column) role_named(*options.id_column) = Role::id;
    if (header_ == nullptr && !options.header) refuse_hidden_header(guessed);
    if (start_ < records_.size()) {
      layout_.lead = {header_ != nullptr ? header_->end : records_[0].begin,
                      records_[start_].begin};
      layout_.body = {records_[start_].begin, text_.end()};
    }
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

  template <class Test>
  bool all_rows(const Test& test, std::size_t from = 0) const {
    return std::ranges::all_of(std::span(records_).subspan(from), [&](const Record& row) {
      return !sample_.is_typical(row) || test(row);
    });
  }

  [[noreturn]] static void ask_about_header(const Record& record) {
    fail_at(record.begin, "{} may be a header or a row; say which with --header yes or --header no",
            quote(record.line()));
  }

  void refuse_words_only() const {
    const auto lines = std::ranges::count_if(records_, is_content);
    // A header alone is an empty table, but an array's result for no values would hide a typo.
    const bool may_be_header = !request_.is_array || request_.options.header == true;
    if (lines <= (may_be_header ? 1 : 0)) return;
    const auto first = std::ranges::find_if(records_, is_content);
    fail_at(first->begin,
            "no column of numbers was found between commas, semicolons, tabs or "
            "spaces; the text starts with {}{}",
            quote(first->line()), lines == 1 ? ". If that is a header, use --header yes" : "");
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
    if (record.is_marked && layout_.judge_marked(record) != Marked::row) return false;
    return record.cells.size() >= used_width_ && 2 * tally(record).numbers > features_;
  }

  bool lacks_one_name(const Record& record) const {
    return record.cells.size() + 1 == used_width_ && record.filled + 1 == used_width_;
  }

  bool starts_with_distinct_integers() const {
    std::set<std::int64_t> seen;
    return all_rows([&](const Record& row) {
      const std::optional<std::int64_t> name = to_integer(row[0].text);
      return name && seen.insert(*name).second;
    });
  }

  // R's write.table leaves out the name of the row names.
  bool is_one_short(const Record& record) const {
    if (!lacks_one_name(record)) return false;
    if (layout_.roles[0] == Role::text || record[0].is_quoted) return true;
    if (record.filled == 1) return false;
    if (request_.options.header == true) return starts_with_distinct_integers();
    std::int64_t expected = 1;
    return all_rows([&](const Record& row) { return to_integer(row[0].text) == expected++; });
  }

  bool is_header(const Record& record) const {
    if (!is_content(record)) return false;
    if (is_one_short(record)) {
      return 8 * record.numbers < record.filled ||
             (std::ranges::all_of(record.cells, &Cell::is_quoted) &&
              all_rows([](const Record& row) { return !row[1].is_quoted; },
                       &record - records_.data() + 1));
    }
    if (record.filled < used_width_) return false;
    const Tally found = tally(record);
    return found.words > found.numbers && record.filled <= layout_.roles.size();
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
    if (header_ == nullptr) {
      refuse_split_decimals();
      if (wanted != false) take_numeric_header();
    } else if (!wanted) {
      doubt_header(*header_);
    }
    note_titles();
  }

  bool is_title(const Record& record) const {
    return is_content(record) && &record != header_ && &record != size_line_;
  }

  void note_titles() {
    const auto above = std::span(records_).first(start_);
    const auto is_passed = [&](const Record& record) { return is_title(record); };
    const auto count = std::ranges::count_if(above, is_passed);
    if (count == 0) return;
    layout_.notes.push_back(fmt::format("{} above the data left out, as a title or units: {}{}",
                                        count == 1 ? "1 line" : fmt::format("{} lines", count),
                                        quote(std::ranges::find_if(above, is_passed)->line()),
                                        count == 1 ? "" : ", ..."));
  }

  // A mistyped first row is a line of words too.
  void doubt_header(const Record& header) {
    const auto names = std::span(header.cells).first(header.filled);
    if (!is_one_short(header) && !header[0].is_quoted &&
        std::ranges::all_of(names, starts_like_number)) {
      fail_at(header.begin,
              "{} starts like numbers, but is not; correct it, or use --header yes if it is a "
              "header",
              quote(header.line()));
    }
    // Unlike "1O" or a repeated "n.d.", these can only be meant as names.
    std::set<std::string_view> plain_names;
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (layout_.roles[at] != Role::feature || starts_like_number(names[at])) continue;
      plain_names.insert(names[at].text);
    }
    const bool is_plain = plain_names.size() >= std::min<std::size_t>(features_, 2);
    if (used_width_ > 1 && (is_plain || is_one_short(header) || names[0].text.empty())) return;
    layout_.notes.push_back(fmt::format("{} is taken for a header", quote(header.line())));
  }

  // One column of decimal commas looks like two columns of whole numbers.
  void refuse_split_decimals() {
    if (sample_.separator != ',' || sample_.width != 2 || request_.options.decimal) return;
    bool has_sign = start_ > 0 && is_title(records_[start_ - 1]);
    for (const Record& row : std::span(records_).subspan(start_)) {
      if (!is_content(row)) continue;
      if (!Cell{{}, spelling_of(row.line(), true)}.is_numeric()) return;
      has_sign |= row.cells.size() == 1 || (row[1].text.size() > 1 && row[1].text[0] == '0');
    }
    const Record& row =
        *std::ranges::find_if(records_, [&](const Record& x) { return sample_.is_typical(x); });
    if (has_sign) {
      fail_at(row.begin,
              "{} may be one number or two; use --decimal comma for one, or --decimal point for "
              "two, and remove any thousands separators",
              quote(row.line()));
    }
    if (!request_.is_array || std::ranges::count_if(records_, is_content) < 2) return;
    layout_.notes.push_back(fmt::format(
        "{} is read as two numbers; if it is one, use --decimal comma", quote(row.line())));
  }

  static std::size_t named_cells(const Record& record) {
    return std::ranges::count(record.cells, Spelling::word, &Cell::spelling);
  }

  // For a line above the first whole row. If so, parsing starts there and reports its fault.
  bool may_be_row(const Record& record) {
    // Above a single column, ##### is more likely a banner.
    if (record.is_marked) return used_width_ > 1 && layout_.judge_marked(record) == Marked::row;
    if (record.filled == 0) return used_width_ == 1 && record[0].is_quoted;
    if (sample_.separator == ' ' && record.cells.size() == 2 && layout_.roles[0] == Role::text &&
        to_integer(record[1].text) == sample_.width - 1 && to_integer(record[0].text)) {
      layout_.promised_rows = to_integer(record[0].text);
      size_line_ = &record;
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
    if (is_next_to_data && used_width_ == 1 && record.numbers > 0) return true;  // "about 12"
    if (!is_next_to_data || record.filled == 1 || request_.options.header == false) return false;
    const bool may_lack_row_names = lacks_one_name(record) && starts_with_distinct_integers();
    const char* const for_row_names = "if column 0 holds row names, as from R, use --header yes";
    if (sample_.separator != ' ' && record.cells.size() != sample_.width) {
      fail_at(record.begin,
              "this header has {} names, but the rows have {} fields; quote any field "
              "that holds the separator and use decimal points, or start a title with #{}{}",
              record.filled, used_width_, may_lack_row_names ? "; " : "",
              may_lack_row_names ? for_row_names : "");
    }
    if (may_lack_row_names) {
      fail_at(record.begin,
              "this line has {} words, and the rows have {} fields; {}, and if it is a title, "
              "--header no",
              record.filled, used_width_, for_row_names);
    }
    return false;
  }

  void take_numeric_header() {
    const Record& top = records_[start_];
    const FirstRow verdict = judge_first_row(sample_, start_, layout_.roles);
    if (request_.options.header == true) {
      if (size_line_ != nullptr) return;
      if (verdict == FirstRow::data && tally(top).words == 0) refuse_second_header();
    } else if (verdict == FirstRow::unclear) {
      ask_about_header(top);
    } else if (verdict == FirstRow::likely_header) {
      layout_.notes.emplace_back(
          "the first row counts up, so it is taken for a header; if it is data, use --header no");
    } else if (verdict != FirstRow::header) {
      if (verdict == FirstRow::data) return;
      layout_.notes.push_back(
          fmt::format("the first row, {}, is read as data; if it is a header, use --header yes",
                      quote(top.line())));
      return;
    }
    header_ = &records_[start_++];
  }

  // --header yes may mean a line that was passed over, and must not cost a row then.
  void refuse_second_header() const {
    for (const Record& record : std::span(records_).first(start_) | std::views::reverse) {
      const bool is_last = record.end == records_[start_].begin;
      if (!is_title(record) && (!is_last || names_in_comment(record).empty())) continue;
      fail_at(record.begin,
              "--header yes may mean {} or the first line of numbers; for the first, leave the "
              "option out, and for the second, remove this line",
              quote(record.line()));
    }
  }

  // A name above numbers is a fault that parsing reports, unless an option leaves its column out.
  void refuse_hidden_header(std::span<const Role> guessed) const {
    const Record& top = records_[start_];
    for (std::size_t at = 0; at < guessed.size(); ++at) {
      if (guessed[at] != Role::feature || layout_.roles[at] == Role::feature) continue;
      const bool is_name = top[at].spelling == Spelling::word || (at == 0 && top[0].text.empty());
      if (is_name &&
          all_rows([&](const Record& row) { return row[at].is_numeric(); }, start_ + 1)) {
        ask_about_header(top);
      }
    }
  }

  // R quotes row names even where they are numbers.
  void take_quoted_row_names() {
    if (layout_.roles[0] != Role::feature || features_ < 2) return;
    const auto quotes_name_only = [](const Record& row) {
      return row[0].is_quoted && std::ranges::count_if(row.cells, [](const Cell& cell) {
                                   return cell.is_quoted && cell.is_numeric();
                                 }) == 1;
    };
    if (all_rows(quotes_name_only) && starts_with_distinct_integers()) {
      layout_.roles[0] = Role::row_names;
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
  std::vector<std::string> names_in_comment(const Record& record) const {
    if (!record.is_marked) return {};
    std::string_view comment = record.line();
    comment.remove_prefix(std::min(comment.find_first_not_of("#% "), comment.size()));
    Tokenizer line(comment, sample_.separator);
    const Record fields = take_record(line, false);
    if (fields.filled != used_width_) return {};
    std::vector<std::string> names;
    for (const Cell& cell : fields.cells) names.push_back(cell.unescaped());
    return names;
  }

  void take_commented_header() {
    if (start_ > 0) layout_.names = names_in_comment(records_[start_ - 1]);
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
    const bool is_on_top =
        header_ == nullptr && std::ranges::count(records_[start_].cells, column, &Cell::text) > 0;
    fail("there is no column {}: positions run from 0 to {}, and {}{}{}", quote(column), count - 1,
         known, names.size() > 8 ? ", ..." : "",
         is_on_top ? "; if the first row is one, use --header yes" : "");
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
  const Record* size_line_ = nullptr;
  std::size_t start_ = 0;
};

}  // namespace

Marked Layout::judge_marked(const Record& record) const {
  std::size_t features = 0;
  std::size_t values = 0;
  for (std::size_t at = 1; at < std::min(roles.size(), record.filled); ++at) {
    if (roles[at] != Role::feature) continue;
    ++features;
    values += record[at].is_numeric() || record[at].spelling == Spelling::missing ? 1 : 0;
  }
  const bool has_every_field =
      record.filled <= roles.size() &&
      std::ranges::count(std::span(roles).subspan(record.filled), Role::feature) == 0;
  const bool fits = has_every_field && values == features;
  if (starts_with_text) {
    // A damaged row should get its error, but "# text" must fit exactly, as most comments start so.
    const bool nearly_fits = !record.has_lone_mark() && values > 0 && 2 * values >= features;
    return fits || nearly_fits ? Marked::row : Marked::comment;
  }
  if (!fits) return Marked::comment;
  if (record[0].spelling == Spelling::missing) return Marked::row;
  return values > 0 || !record.has_lone_mark() ? Marked::doubtful : Marked::comment;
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
