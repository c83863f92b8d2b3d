// Finds the separator. Each candidate splits the first lines, and one is ruled out if another finds
// all of its numbers too, or fits more of the lines. A tie between the rest is a question.

#include "io/text/delimited/layout.hpp"

#include <map>

namespace nearkin::io {
namespace {

// Enough rows to outvote any title, but fewer where they are long.
constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kSampleCells = std::size_t{1} << 16;
constexpr std::size_t kLeastRows = 3;
constexpr std::size_t kMostCommentsKept = 10'000;

// Of two widths that are equally common the later wins, since titles come first.
std::size_t common_width(std::span<const Record> records) {
  std::map<std::size_t, int> votes;
  std::size_t width = 0;
  for (const Record& record : records) {
    if (record.is_marked || record.numbers == 0) continue;
    if (const int count = ++votes[record.cells.size()]; count >= votes[width]) {
      width = record.cells.size();
    }
  }
  return width;
}

Sample split_at(char separator, std::string_view text, Dialect dialect) {
  dialect.separator = separator;
  std::vector<Record> records;
  std::size_t lines = 0;
  std::size_t rows = 0;
  std::size_t cells = 0;
  FieldCursor cursor(text, dialect);
  while (!cursor.at_end() && lines < kSampleRows && (cells < kSampleCells || rows < kLeastRows)) {
    const bool is_full = records.size() > kMostCommentsKept;
    if (is_full && starts_with_comment_mark(cursor.rest())) {
      cursor.next_record();
      continue;
    }
    Record record = take_record(cursor);
    if (record.is_content()) {
      ++lines;
      rows += record.numbers > 0 ? 1 : 0;
      cells += record.cells.size();
    }
    if (record.is_content() || !is_full) records.push_back(std::move(record));
  }
  // In a file without other rows, "#ff8800,255,136,0" is one, and "# of eggs,7" below a header.
  for (bool is_below_header = false; Record & record : records) {
    if (rows == 0 && record.numbers > 0 && (is_below_header || !record.has_lone_mark())) {
      record.is_marked = false;
    }
    is_below_header |= record.is_content();
  }
  const std::size_t width = common_width(records);
  return {dialect, std::move(records), width};
}

std::vector<std::string_view> numbers_in(const Sample& sample) {
  std::vector<std::string_view> numbers;
  for (const Record& record : sample.records) {
    if (!sample.is_typical(record)) continue;
    for (const Cell& cell : record.cells) {
      if (cell.is_numeric()) numbers.push_back(cell.text);
    }
  }
  return numbers;
}

// Whether each number of `other` lies within one of `sample`, as the 1 and the 5 of "1,5;2" do.
bool explains(const Sample& sample, const Sample& other) {
  const std::vector<std::string_view> numbers = numbers_in(sample);
  return std::ranges::all_of(numbers_in(other), [&](std::string_view number) {
    const auto found = std::ranges::lower_bound(numbers, number.end(), {}, &std::string_view::end);
    return number.begin() >= sample.records.back().end ||
           (found != numbers.end() && found->begin() <= number.begin());
  });
}

std::ptrdiff_t misfits(const Sample& sample) {
  return std::ranges::count_if(sample.records, [&](const Record& record) {
    return record.is_content() && record.cells.size() != sample.width;
  });
}

// Blanks would also split the name "Sample 7", and find one number more. So they are a rival only
// to a separator that leaves lists such as "1 2 3" in one field, under no header.
bool leaves_lists(const Sample& sample) {
  bool has_list = false;
  for (const Record& record : sample.records) {
    if (record.is_marked) continue;
    const bool is_list = std::ranges::any_of(record.cells, [](const Cell& cell) {
      Tokenizer words(cell.text);
      return !cell.is_quoted && spelling_of(words.word()) == Spelling::number &&
             spelling_of(words.word()) == Spelling::number;
    });
    if (!is_list && record.numbers == 0 && record.filled == sample.width) return false;
    has_list |= is_list;
  }
  return has_list;
}

// Whether it is a single column that has both 2.5 and 1 064.
bool splits_thousands(const Sample& sample) {
  std::array<bool, 2> is_seen{};
  for (const Record& line : sample.records) {
    if (line.is_marked || line.numbers == 0) continue;
    if (spelling_of(line.line()) != Spelling::number) return false;
    is_seen[line.cells.size() > 1 ? 1 : 0] = true;
  }
  return is_seen[0] && is_seen[1];
}

}  // namespace

Sample take_sample(std::string_view text, Dialect dialect, const ReadOptions& options) {
  std::optional<char> named = options.delimiter;
  std::string_view rest = text;
  // Excel names the separator on a line of its own.
  if (const std::string_view line = take_line(rest);
      line.starts_with("sep=") && line.size() > 4 && trim(line).size() <= 5) {
    named = named.value_or(line[4]);
    text = rest;
  }
  if (named) return split_at(*named, text, dialect);

  std::vector<Sample> rivals;
  const auto enter = [&](Sample sample) {
    const auto beats = [&](const Sample& rival) { return explains(rival, sample); };
    if (std::ranges::any_of(rivals, beats)) return;
    std::erase_if(rivals, [&](const Sample& rival) { return explains(sample, rival); });
    rivals.push_back(std::move(sample));
  };
  for (const char separator : {'\t', ';', ',', '|'}) {
    if (text.substr(0, 1 << 20).find(separator) == std::string_view::npos) continue;
    if (Sample sample = split_at(separator, text, dialect); sample.width > 1) {
      enter(std::move(sample));
    }
  }
  const auto leaves_room = [&](const Sample& rival) {
    return leaves_lists(rival) || (rival.dialect.separator == ',' && options.decimal == ',');
  };
  if (std::ranges::all_of(rivals, leaves_room)) {
    Sample sample = split_at(' ', text, dialect);
    enter(splits_thousands(sample) ? split_at('\t', text, dialect) : std::move(sample));
  }

  std::ranges::stable_sort(rivals, {}, misfits);
  if (rivals.size() > 1 && misfits(rivals[0]) == misfits(rivals[1])) {
    const auto choice = [&](std::size_t at) {
      return option("delimiter", std::string(1, rivals[at].dialect.separator));
    };
    const Record& first = *std::ranges::find_if(rivals[0].records, &Record::is_content);
    fail_at(first.begin, "{} gives other numbers with {} than with {}; say which is meant",
            quote(first.line()), choice(0), choice(1));
  }
  return std::move(rivals[0]);
}

}  // namespace nearkin::io
