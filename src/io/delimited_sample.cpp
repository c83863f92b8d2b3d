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

// Such as "#ff8800,255,136,0", and unlike a row that was commented out.
bool is_named_row(const Record& record) {
  const std::string_view name = record[0].text.substr(1);
  return record.numbers >= 2 && spelling_of(name, true) == Spelling::word && !name.starts_with(' ');
}

Sample sample_with(std::string_view text, char separator) {
  Sample sample{.separator = separator, .records = {}};
  std::size_t rows = 0;
  std::size_t voters = 0;
  std::size_t cells = 0;
  std::map<std::size_t, int> votes;
  Tokenizer line(text, separator);
  while (!line.at_end() && rows < kSampleRecords &&
         (cells < kSampleCells || voters < kLeastRecords)) {
    Record record = take_record(line, separator != ',');
    // "1,5" alone on its line is two fields of a CSV file, and no decimal comma.
    const bool is_lone_list = separator == ' ' && record.cells.size() == 1 &&
                              record[0].text.find(',') != std::string_view::npos;
    if (record.filled > 0 && !record.is_marked) {
      ++rows;
      cells += record.cells.size();
      if (record.numbers > 0 && !is_lone_list) {
        ++votes[record.cells.size()];
        ++voters;
      }
    } else if (sample.records.size() > kMostCommentsKept) {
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

}  // namespace

const Cell& Record::operator[](std::size_t at) const {
  static constexpr Cell kEmpty;
  return at < cells.size() ? cells[at] : kEmpty;
}

bool starts_with_comment_mark(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with('%');
  // A spreadsheet's #N/A in the first column must not hide its row.
  const std::string_view word = text.substr(0, text.substr(0, 8).find_first_of(",; \t\r\n"));
  return word.size() > 7 || spelling_of(word, false) != Spelling::missing;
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
  if (record.is_marked && is_named_row(record)) record.is_marked = false;
  return record;
}

Sample take_sample(std::string_view text) {
  std::string_view rest = text;
  if (const std::string_view first = take_line(rest);
      first.starts_with("sep=") && first.size() > 4 && trim(first).size() <= 5) {
    return sample_with(rest, first[4]);
  }
  Sample best;
  double best_score = -1;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    if (separator != ' ' && text.substr(0, 1 << 20).find(separator) == std::string_view::npos) {
      continue;
    }
    if (separator == ' ' && best_score > 0 && !leaves_room_for_blanks(best)) break;
    Sample sample = sample_with(text, separator);
    // Without any numbers to go by, fall back on blanks.
    const double points = score(sample);
    if (points > best_score && (points > 0 || separator == ' ')) {
      best = std::move(sample);
      best_score = points;
    }
  }
  return best;
}

}  // namespace nearkin::io
