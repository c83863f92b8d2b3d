// LIBSVM and SVMlight: a row is `[label] [qid:N] index:value ... [# comment]`.
//
// Counting line ends and colons gives each piece its room in the final arrays, so a clean file is
// parsed in place and nothing is copied.

#include <algorithm>
#include <limits>

#include "io/format.hpp"
#include "io/text/encoding.hpp"
#include "io/text/lines.hpp"
#include "io/text/tokenizer.hpp"
#include "io/writing.hpp"

namespace nearkin::io {
namespace {

// Restarts the parse with 64-bit indices.
struct IndexTooWide : std::exception {};

// `rows columns [labels]` on the first line, as the extreme-classification sets have it.
struct SizeLine {
  const char* at = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

// Without a label, an empty row is a line of blanks.
enum class BlankRows : std::uint8_t {
  none,
  // scikit-learn writes the space that follows an empty list of labels.
  one_space,
  // Only a size line can reveal this.
  all,
};

struct Body {
  std::string_view text;
  std::optional<SizeLine> size;
  BlankRows blank_rows = BlankRows::none;
};

// Restarts the parse, since the labels are not those of a multilabel file.
struct SpaceIsNoRow : std::exception {};

bool ends_like_pair(std::string_view label) {
  const std::size_t colon = label.rfind(':');
  return colon != std::string_view::npos && to_number(label.substr(colon + 1));
}

// What a piece saw besides its rows.
struct Sightings {
  std::int64_t largest_index = -1;
  bool index_zero = false;
  // Among the rows that have pairs.
  bool text_label = false;
  bool list_label = false;
  // The first lines that hold a label alone, and may be no rows at all.
  std::string_view lone_word;
  std::string_view lone_list;
  // The first label that may be a mistyped pair, as l:1 is, and whether any row has another kind.
  std::string_view pair_label;
  bool other_label = false;
  // Unlike a list of classes, some label has a sign, a point or a letter.
  bool single_label = false;
  std::int64_t blank_rows = 0;

  void see_label(std::string_view label, bool has_pairs) {
    const bool is_text = !std::ranges::all_of(label, [](char c) {
      return is_digit(c) || (c >= '+' && c <= '.') || c == 'e' || c == 'E';
    });
    const bool is_list =
        std::ranges::any_of(label, [](char c) { return c == ',' || c == ';' || c == '|'; });
    const bool is_pair = is_text && ends_like_pair(label);
    if (is_pair && pair_label.empty()) pair_label = label;
    other_label |= !is_pair;
    single_label =
        single_label || !std::ranges::all_of(label, [](char c) { return is_digit(c) || c == ','; });
    if (has_pairs) {
      text_label |= is_text;
      list_label |= is_list;
      return;
    }
    if (lone_word.empty() && is_text) lone_word = label;
    if (lone_list.empty() && is_list) lone_list = label;
  }

  void merge(const Sightings& later) {
    largest_index = std::max(largest_index, later.largest_index);
    index_zero |= later.index_zero;
    text_label |= later.text_label;
    list_label |= later.list_label;
    other_label |= later.other_label;
    single_label |= later.single_label;
    blank_rows += later.blank_rows;
    if (pair_label.empty()) pair_label = later.pair_label;
    if (lone_word.empty()) lone_word = later.lone_word;
    if (lone_list.empty()) lone_list = later.lone_list;
  }
};

// Joining files leaves their byte-order marks at the starts of lines.
std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

bool is_row(std::string_view line, BlankRows blank_rows) {
  line = without_mark(line);
  const std::size_t first = line.find_first_not_of(" \t\r");
  if (first != std::string_view::npos) return line[first] != '#';
  return blank_rows == BlankRows::all ||
         (blank_rows == BlankRows::one_space && (line == " " || line == " \r"));
}

// Cuts the text after `most` rows, and returns how many it has.
std::int64_t keep_rows(std::string_view& text, std::int64_t most, BlankRows blank_rows) {
  std::string_view rest = text;
  std::int64_t rows = 0;
  while (rows < most && !rest.empty()) rows += is_row(take_line(rest), blank_rows) ? 1 : 0;
  text.remove_suffix(rest.size());
  return rows;
}

std::optional<SizeLine> take_size_line(std::string_view& text) {
  std::string_view rest = text;
  std::string_view line;
  while (!rest.empty() && !is_row(line, BlankRows::none)) line = take_line(rest);
  Tokenizer words(line.substr(0, line.find('#')));
  const auto rows = to_integer(words.word());
  const auto columns = to_integer(words.word());
  const std::string_view labels = words.word();
  if (rows < 0 || columns < 0 || (!labels.empty() && !to_integer(labels)) || words.skip_blanks()) {
    return std::nullopt;
  }
  // Otherwise this is dense text, and its first line should be blamed for that.
  if (rest.find(':') == std::string_view::npos) return std::nullopt;
  text = rest;
  return SizeLine{line.data(), rows.value_or(0), columns.value_or(0)};
}

Body find_body(std::string_view text, std::int64_t max_rows, BlankRows without_size) {
  Body body;
  body.size = take_size_line(text);
  if (body.size) {
    const std::int64_t promised = body.size->rows;
    const std::int64_t rows = keep_rows(text, INT64_MAX, BlankRows::none);
    const std::size_t last_entry = text.find_last_not_of(" \t\r\n");
    if (rows < promised && keep_rows(text, promised, BlankRows::all) == promised &&
        text.size() > last_entry) {
      body.blank_rows = BlankRows::all;
    } else if (rows != promised) {
      fail_at(body.size->at, "the size line promises {} rows, but the file has {}", promised, rows);
    }
  } else {
    body.blank_rows = without_size;
    if (text.ends_with("\n ")) text.remove_suffix(1);  // A row would have a line end.
  }
  if (max_rows < std::ssize(text)) keep_rows(text, max_rows, body.blank_rows);
  body.text = text;
  return body;
}

bool starts_like_number(std::string_view word) {
  return is_digit(word[0]) || word[0] == '+' || word[0] == '-' || word[0] == '.';
}

bool is_annotation(std::string_view word) {
  return word.starts_with("qid:") || word.starts_with("sid:") || word.starts_with("cost:");
}

[[noreturn]] void fail_on_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos) {
    fail_at(word.data(), "expected index:value, but found {}; if this is delimited text, use {}",
            quote(word), option("format", "csv"));
  }
  const std::string_view index = word.substr(0, colon);
  if (!index.empty() && std::ranges::all_of(index, is_digit)) {
    fail_at(word.data(), "index {} is past the limit of 2^63 - 2", quote(index));
  }
  fail_at(word.data(), "the index in {} is not a whole number from 0", quote(word));
}

// Takes what `take_value` refused.
double take_odd_value(Tokenizer& line, std::int64_t index, bool is_array) {
  const char* const at = line.position();
  const std::string_view word = line.word();
  if (word.empty() || word.data() != at) fail_at(at, "index {} has no value", index);
  if (word.find(':') != std::string_view::npos) {
    fail_at(at,
            "{} is not index:value; pairs are separated by spaces, and field:index:value is "
            "libffm, which nearkin does not read",
            quote(fmt::format("{}:{}", index, word)));
  }
  if (!is_array) fail_at(at, "index {}: {}", index, explain_non_number(word));
  return non_finite_or_fail(word, is_array);
}

template <class Index>
class Parser {
 public:
  Parser(const Body& body, const Request& request)
      : body_(body), request_(request), stored_base_(request.options.index_base.value_or(1)) {}

  Dataset parse(const Bytes& bytes) && {
    const std::stop_token& stop = request_.options.stop;
    const std::vector<std::string_view> pieces = split_lines(body_.text);
    std::vector<Slot> rows = slots_for_lines(pieces, 1, stop);
    std::vector<Slot> entries(pieces.size());
    for_each_piece(pieces.size(), stop,
                   [&](std::size_t at) { entries[at].room = count_bytes(pieces[at], ':'); });
    offsets_.resize(place_slots(rows) + 1);
    indices_.resize(place_slots(entries));
    values_.resize(indices_.size());

    std::vector<Sightings> seen(pieces.size());
    for_each_piece(pieces.size(), stop, [&](std::size_t at) {
      seen[at] = parse_piece(pieces[at], rows[at], entries[at]);
      bytes.release(pieces[at]);
    });
    close_gaps(offsets_, rows);
    close_gaps(indices_, entries);
    close_gaps(values_, entries);
    std::int64_t total = 0;
    for (std::int64_t& offset : offsets_) total += std::exchange(offset, total);
    offsets_.push_back(total);

    Sightings all;
    for (const Sightings& piece : seen) all.merge(piece);
    return finish(all);
  }

 private:
  // Leaves each row's length in `offsets_`.
  Sightings parse_piece(std::string_view text, Slot& rows, Slot& entries) {
    Sightings seen;
    Tokenizer line(text);
    std::int64_t next_row = rows.begin;
    std::int64_t next_entry = entries.begin;
    for (; !line.at_end(); line.next_line()) {
      line = Tokenizer(without_mark(line.rest()));
      if (const char* const begin = line.position(); !line.skip_blanks()) {
        if (!is_row({begin, line.position()}, body_.blank_rows)) continue;
        ++seen.blank_rows;
      } else if (line.at('#')) {
        continue;
      }
      const std::string_view label = take_label(line);
      const std::int64_t length = parse_pairs(line, next_entry, seen);
      offsets_[next_row++] = length;
      next_entry += length;
      seen.see_label(label, length > 0);
    }
    rows.used = next_row - rows.begin;
    entries.used = next_entry - entries.begin;
    return seen;
  }

  static std::string_view take_label(Tokenizer& line) {
    Tokenizer ahead = line;
    const std::string_view word = ahead.word();
    const bool has_colon = word.find(':') != std::string_view::npos;
    if (has_colon && (starts_like_number(word) || word[0] == ':' || is_annotation(word))) return {};
    line = ahead;
    return word;
  }

  std::int64_t parse_pairs(Tokenizer& shared_line, std::int64_t first, Sightings& seen) {
    Tokenizer line = shared_line;  // A copy whose address is never taken stays in registers.
    Index* const indices = indices_.data() + first;
    double* const values = values_.data() + first;
    std::int64_t length = 0;
    std::int64_t previous = -1;
    bool rises = true;
    while (line.skip_blanks()) {
      std::int64_t index = 0;
      if (!line.take_index(index, ':')) [[unlikely]] {
        if (line.at('#')) break;
        if (const std::string_view word = line.word(); !is_annotation(word)) fail_on_pair(word);
        continue;
      }
      if (!line.take_value(values[length])) [[unlikely]] {
        shared_line = line;
        values[length] = take_odd_value(shared_line, index, request_.is_array);
        line = shared_line;
      }
      if (index >= std::numeric_limits<Index>::max()) throw IndexTooWide();
      indices[length++] = static_cast<Index>(index - stored_base_);
      rises &= index > previous;
      previous = index;
    }
    shared_line = line;
    if (length == 0) return 0;
    if (!rises) sort_row(indices, values, length, line.position());
    if (indices[0] + stored_base_ == 0) {
      if (request_.options.index_base == 1) {
        fail_at(line.position(), "index 0 occurs, but {} is 1", option("index_base"));
      }
      seen.index_zero = true;
    }
    seen.largest_index = std::max(seen.largest_index, indices[length - 1] + stored_base_);
    return length;
  }

  void sort_row(Index* indices, double* values, std::int64_t length, const char* place) const {
    std::vector<std::pair<Index, double>> row(length);
    for (std::int64_t at = 0; at < length; ++at) row[at] = {indices[at], values[at]};
    std::ranges::sort(row, {}, &std::pair<Index, double>::first);
    for (std::int64_t at = 0; at < length; ++at) {
      std::tie(indices[at], values[at]) = row[at];
      if (at > 0 && indices[at] == indices[at - 1]) {
        fail_at(place, "index {} appears twice in this row", indices[at] + stored_base_);
      }
    }
  }

  // A label takes any word, so a damaged pair or a stray line could pass for one.
  void check_labels(const Sightings& seen, std::vector<std::string>& notes) const {
    if (const std::string_view label = seen.pair_label; !label.empty()) {
      if (seen.other_label || label.find_first_of(",;|") != std::string_view::npos) {
        fail_at(label.data(),
                "{} may be a label or hold a pair; put a blank between the label and its first "
                "index:value, or take the colon out of the label",
                quote(label));
      }
      notes.push_back(fmt::format("words such as {} are read as labels, not pairs", quote(label)));
    }
    if (values_.empty() && !seen.lone_list.empty()) {
      fail_at(seen.lone_list.data(),
              "found {}, and no index:value pair in the file; if this is "
              "delimited text (CSV), use {}",
              quote(seen.lone_list), option("format", "csv"));
    }
    if (!values_.empty() && !seen.text_label && !seen.lone_word.empty()) {
      fail_at(seen.lone_word.data(),
              "{} is not a row like the others; remove the line, or start "
              "it with #",
              quote(seen.lone_word));
    }
    if (!seen.list_label && !seen.lone_list.empty()) {
      notes.push_back(fmt::format("lines such as {} are read as the labels of a row of zeros",
                                  quote(seen.lone_list)));
    }
  }

  Dataset finish(const Sightings& seen) {
    Dataset dataset;
    if (body_.blank_rows == BlankRows::one_space && seen.blank_rows > 0) {
      if (seen.single_label) throw SpaceIsNoRow();
      dataset.notes.push_back(fmt::format(
          "lines of one space read as rows without labels and values: {}", seen.blank_rows));
    }
    check_labels(seen, dataset.notes);
    const int base = request_.options.index_base.value_or(seen.index_zero ? 0 : 1);
    if (base != stored_base_) {
      for (Index& index : indices_) ++index;
    }
    std::int64_t columns = std::max<std::int64_t>(seen.largest_index + 1 - base, 0);
    if (body_.size) {
      if (seen.largest_index > body_.size->columns) {
        fail_at(body_.size->at, "the size line promises {} columns, but index {} occurs",
                body_.size->columns, seen.largest_index);
      }
      columns = std::max(columns, body_.size->columns);
    }
    dataset.index_base = base;
    dataset.matrix =
        Matrix::csr(columns, std::move(offsets_), std::move(indices_), std::move(values_));
    return dataset;
  }

  const Body& body_;
  const Request& request_;
  // Subtracted while parsing. Most files count from 1, and the others pay for a second pass.
  std::int64_t stored_base_;
  Array<std::int64_t> offsets_;
  Array<Index> indices_;
  Array<double> values_;
};

Dataset read_body(const Bytes& text, const Request& request, BlankRows without_size) {
  const Body body = find_body(text.view, request.max_rows(), without_size);
  try {
    return Parser<std::int32_t>(body, request).parse(text);
  } catch (const IndexTooWide&) {
    return Parser<std::int64_t>(body, request).parse(text);
  }
}

Dataset read(const Bytes& text, const Request& request) {
  try {
    return read_body(text, request, BlankRows::one_space);
  } catch (const SpaceIsNoRow&) {
    return read_body(text, request, BlankRows::none);
  }
}

// With a decimal comma it could as well be a time of day and the next field of a CSV file.
bool looks_like_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == 0 || colon == std::string_view::npos) return false;
  const std::string_view index = word.substr(0, colon);
  return (index == "qid" || std::ranges::all_of(index, is_digit)) &&
         word.find_first_of(",;\"") == std::string_view::npos;
}

// For a word that looks like a pair: "9:30" or "09:30:15", and what may follow.
bool looks_like_time(std::string_view word) {
  const std::size_t colon = word.find(':');
  const std::string_view minutes = word.substr(colon + 1, 3);
  return colon <= 2 && std::ranges::find_if_not(minutes, is_digit) - minutes.begin() == 2 &&
         minutes[0] < '6' && !minutes.ends_with('.');
}

// `maybe` where every pair could be a time of day.
Match match(std::string_view text) {
  constexpr int kSampleLines = 100;
  text = text.substr(0, std::size_t{1} << 20);
  // A line with a label alone could be in either format, and has no vote.
  int sparse_lines = 0;
  int other_lines = 0;
  bool may_be_times = true;
  for (Tokenizer line(text); !line.at_end() && sparse_lines + other_lines < kSampleLines;
       line.next_line()) {
    if (!line.skip_blanks() || line.at('#')) continue;
    const std::string_view first = line.word();
    int pairs = looks_like_pair(first) ? 1 : 0;
    int others = 0;
    if (pairs > 0) may_be_times &= looks_like_time(first);
    // What comes before the time in "1.5,2,2024-01-31 10:30" is no label.
    const bool is_labelled = pairs > 0 || to_number(first) ||
                             first.find_first_not_of("0123456789,") == std::string_view::npos;
    while (line.skip_blanks() && !line.at('#')) {
      const std::string_view word = line.word();
      if (looks_like_pair(word)) may_be_times &= looks_like_time(word);
      ++(looks_like_pair(word) && (is_labelled || !looks_like_time(word)) ? pairs : others);
    }
    if (pairs + others > 0) ++(pairs > others ? sparse_lines : other_lines);
  }
  if (sparse_lines == 0 || sparse_lines < other_lines) return Match::no;
  return may_be_times ? Match::maybe : Match::likely;
}

bool uses_last_column(const MatrixView& matrix) {
  SparseRow row;
  for (std::int64_t at = 0; at < rows_of(matrix); ++at) {
    row.load(matrix, at);
    if (!row.columns.empty() && row.columns.back() + 1 == columns_of(matrix)) return true;
  }
  return false;
}

// Every label is 0, and indices count from 1. The largest index is all that tells the width, so the
// first row gets a zero in the last column if no row has a value there.
void write(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  const bool hides_width = columns_of(matrix) > 0 && !uses_last_column(matrix);
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    for_each_row(matrix, begin, end, [&](std::int64_t number, SparseRow& row) {
      if (number == 0 && hides_width) {
        row.columns.push_back(columns_of(matrix) - 1);
        row.values.push_back(0);
      }
      conversion.apply(row.values, nullptr);
      out.append(row.values.empty() ? "0\n" : "0 ");
      for (std::size_t at = 0; at < row.values.size(); ++at) {
        out.append_number(row.columns[at] + 1, ':');
        out.append_number(row.values[at], at + 1 < row.values.size() ? ' ' : '\n');
      }
    });
  };
  write_rows(file, rows_of(matrix), entries_of(matrix), format);
}

}  // namespace

FileFormat libsvm_format() {
  return {.name = "libsvm",
          .extensions = {"svm", "libsvm", "svmlight"},
          .description = "LIBSVM text with index:value pairs",
          .storage = Storage::text,
          .match = match,
          .options = {"index_base"},
          .read = read,
          .contents = {Content::matrix},
          .write_matrix = write};
}

}  // namespace nearkin::io
