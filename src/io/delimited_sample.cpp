#include "io/delimited_sample.hpp"

#include <algorithm>
#include <map>

#include "io/fault.hpp"
#include "io/text.hpp"

namespace nearkin::io {
namespace {

// Enough rows to outvote any title, but fewer where they are long.
constexpr std::size_t kSampleRecords = 200;
constexpr std::size_t kSampleCells = std::size_t{1} << 16;
constexpr std::size_t kLeastRecords = 3;
constexpr std::size_t kMostFields = std::size_t{1} << 24;
constexpr std::size_t kMostCommentsKept = 10'000;

struct Reading {
  // --decimal comma was given.
  bool has_decimal_commas = false;
  // For a file that has no rows otherwise.
  bool is_lenient = false;
};

// Takes "#ff8800,255,136,0" and "nan" for rows. "# seed 7" is one only below a header.
void read_leniently(Record& record, bool is_below_header) {
  for (Cell& cell : record.cells) {
    if (cell.spelling != Spelling::missing || !to_non_finite(cell.text)) continue;
    cell.spelling = Spelling::infinite;
    ++record.numbers;
  }
  if (record.is_marked && record.numbers > 0 && (is_below_header || !record.has_lone_mark())) {
    record.is_marked = false;
  }
}

Sample sample_with(std::string_view text, char separator, Reading reading) {
  Sample sample{.separator = separator, .records = {}};
  std::size_t rows = 0;
  std::size_t voters = 0;
  std::size_t cells = 0;
  std::map<std::size_t, int> votes;
  Tokenizer line(text, separator);
  while (!line.at_end() && rows < kSampleRecords &&
         (cells < kSampleCells || voters < kLeastRecords)) {
    const bool is_full = sample.records.size() > kMostCommentsKept;
    if (is_full && !reading.is_lenient && starts_with_comment_mark(line.rest())) {
      line.next_line();
      continue;
    }
    Record record = take_record(line, separator != ',' || reading.has_decimal_commas);
    if (reading.is_lenient) read_leniently(record, rows > 0);
    // "1,5" alone on its line is two fields of a CSV file, and no decimal comma.
    const bool is_lone_list = separator == ' ' && record.cells.size() == 1 &&
                              !reading.has_decimal_commas && !record[0].is_quoted &&
                              record[0].text.find(',') != std::string_view::npos;
    if (record.filled > 0 && !record.is_marked) {
      ++rows;
      cells += record.cells.size();
      if (record.numbers > 0 && !is_lone_list) {
        ++votes[record.cells.size()];
        ++voters;
      }
    } else if (is_full) {
      continue;
    }
    sample.records.push_back(std::move(record));
  }
  int most = 0;
  for (const auto& [width, count] : votes) {
    if (count >= most) std::tie(sample.width, most) = std::pair(width, count);
  }
  return sample;
}

// The bytes per row that are plain numbers, and a little for anything meant as a number.
double score(const Sample& sample) {
  if (sample.width < (sample.separator == ' ' ? 1 : 2)) return 0;
  double bytes = 0;
  double rows = 0;
  for (const Record& record : sample.records) {
    rows += record.filled > 0 && !record.is_marked ? 1 : 0;
    if (!sample.is_typical(record)) continue;
    for (const Cell& cell : record.cells) {
      if (cell.spelling == Spelling::number) bytes += static_cast<double>(cell.text.size());
      if (cell.is_numeric()) bytes += 0.25;
    }
  }
  return bytes / rows;
}

bool is_list_of_numbers(const Cell& cell) {
  Tokenizer words(cell.text);
  return cell.spelling == Spelling::word && !cell.is_quoted && to_number(words.word(), true) &&
         to_number(words.word(), true);
}

// Blanks would also split the name "Sample 7", and find one number more. So they replace another
// separator only where that leaves lists such as "1 2 3" in one field, under no header.
bool leaves_room_for_blanks(const Sample& sample) {
  bool has_list = false;
  for (const Record& record : sample.records) {
    if (record.is_marked) continue;
    const bool is_list = std::ranges::any_of(record.cells, is_list_of_numbers);
    if (!is_list && record.numbers == 0 && record.filled == sample.width) return false;
    has_list |= is_list;
  }
  return has_list;
}

Sample best_sample(std::string_view text, Reading reading) {
  std::string_view rest = text;
  if (const std::string_view first = take_line(rest);
      first.starts_with("sep=") && first.size() > 4 && trim(first).size() <= 5) {
    return sample_with(rest, first[4], reading);
  }
  Sample best;
  double best_score = -1;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    if (separator != ' ' && text.substr(0, 1 << 20).find(separator) == std::string_view::npos) {
      continue;
    }
    const bool may_split_numbers = best.separator == ',' && reading.has_decimal_commas;
    if (separator == ' ' && best_score > 0 && !may_split_numbers && !leaves_room_for_blanks(best)) {
      break;
    }
    Sample sample = sample_with(text, separator, reading);
    // Without any numbers to go by, fall back on blanks.
    const double points = score(sample);
    if (points > best_score && (points > 0 || separator == ' ')) {
      best = std::move(sample);
      best_score = points;
    }
  }
  return best;
}

}  // namespace

const Cell& Record::operator[](std::size_t at) const {
  static constexpr Cell kEmpty;
  return at < cells.size() ? cells[at] : kEmpty;
}

std::string_view Record::line() const {
  std::string_view text(begin, end);
  return trim(take_line(text));
}

bool Record::has_lone_mark() const {
  const std::string_view name = (*this)[0].text;
  const std::size_t after = name.find_first_not_of("#%");
  return after == std::string_view::npos || name[after] == ' ' || name[after] == '\t';
}

bool starts_with_comment_mark(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with('%');
  // A spreadsheet's #N/A in the first column must not hide its row. ### also starts banners.
  const std::string_view head = text.substr(0, 32);
  const std::string_view word = head.substr(0, head.find_first_of(",;| \t\r\n"));
  return word.starts_with("##") || spelling_of(word, false) != Spelling::missing;
}

Record take_record(Tokenizer& line, bool decimal_comma) {
  Record record;
  record.begin = line.position();
  line.skip_blanks();
  record.is_marked = starts_with_comment_mark(line.rest());
  // A stray quote in a comment must not reach into the next line.
  std::string_view rest = line.rest();
  Tokenizer comment(record.is_marked ? take_line(rest) : "", line.separator());
  Tokenizer& fields = record.is_marked ? comment : line;
  while (fields.has_field()) {
    if (record.cells.size() == kMostFields) {
      fail_at(record.begin, "this line is past the limit of {} fields", kMostFields);
    }
    const Field field = fields.field();
    const Cell& cell =
        record.cells.emplace_back(Cell{field, spelling_of(field.text, decimal_comma)});
    if (cell.spelling != Spelling::empty) record.filled = record.cells.size();
    if (cell.is_numeric()) ++record.numbers;
  }
  line.next_line();
  record.end = line.position();
  return record;
}

Sample take_sample(std::string_view text, std::optional<char> decimal) {
  Sample sample = best_sample(text, {.has_decimal_commas = decimal == ','});
  if (sample.width > 0) return sample;
  return best_sample(text, {.has_decimal_commas = decimal == ',', .is_lenient = true});
}

}  // namespace nearkin::io
