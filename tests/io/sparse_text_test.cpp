// LIBSVM and Matrix Market.

#include <fmt/format.h>

#include "platform/scalar.hpp"
#include "scratch.hpp"

namespace nearkin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Libsvm = Scratch;
using MatrixMarket = Scratch;

TEST_F(Libsvm, ReadsRowsTypedByHand) {
  EXPECT_EQ(read("a.svm", "+1 2:1 1:3 # 9:9\r\n-1"), (Rows{{3, 1}, {0, 0}}));
}

TEST_F(Libsvm, TakesAnyLabelLineEndAndName) {
  for (const char* text :
       {"1 1:3 2:1\n0 2:5\n", "1,4 1:3 2:1\n2,3 2:5\n", "cat 1:3 2:1\nchr:x 2:5",
        "1:3 2:1\n\xef\xbb\xbf# c\n\xef\xbb\xbf\x32:5", "1:3 2:1\n 2:5\n",
        "1 qid:7 1:3\t2:1 \rqid:8 2:5#c\r", "\xef\xbb\xbf# c\n1 1:3 2:1\n\n0 2:+5e0\n\n",
        "2 2 9\n4 0:3 1:1\n4 1:5\n"}) {
    EXPECT_EQ(read("data", text), (Rows{{3, 1}, {0, 5}})) << text;
  }
}

TEST_F(Libsvm, ASizeLineRevealsBlankRowsAndLostOnes) {
  EXPECT_EQ(read("a.txt", "3 2\n0:1\n\n0:2\n"), (Rows{{1, 0}, {0, 0}, {2, 0}}));
  EXPECT_THAT(refusal("a.txt", "9000000000 2\n0:1\n"), HasSubstr("promises 9000000000 rows"));
}

TEST_F(Libsvm, OneSpaceIsAnEmptyRowAmongListsOfLabels) {
  EXPECT_EQ(read("a.svm", "0 0:1\n \n1 1:3\n \n"), (Rows{{1, 0}, {0, 0}, {0, 3}, {0, 0}}));
  EXPECT_EQ(read("a.svm", " \r\n0,1 0:1\r\n", {.max_rows = 1}).size(), 1);
  for (const char* text : {"+1 0:1\n \n-1 1:3\n", "0 0:1\n   \n1 1:3\n "}) {
    EXPECT_EQ(read("a.svm", text), (Rows{{1, 0}, {0, 3}})) << text;
  }
}

TEST_F(Libsvm, FaultsHaveTheirLineAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 1:1\n1 1:1 1:3\n", "a.svm:2: index 1 appears twice"},
      {"1 4:\n", "a.svm:1: index 4 has no value"},
      {"1 4: 5:1\n", "a.svm:1: index 4 has no value"},
      {"1,2,3\n4,5,6\n", "a.svm:1: found '1,2,3', and no index:value"},
      {"1 2 3\n4 5 6\n", "a.svm:1: expected index:value"},
      {"1 1:1\n\n1 2:nan\n", "a.svm:3: index 2: 'nan' is a missing value"},
      {"1 1:9007199254740993\n", "no exact float64 value"},
      {"1 1:0,5\n", "decimal comma"},
      {"1 1:2:0.5\n", "libffm"},
      {"1 -1:2\n", "not a whole number"},
      {"1 99999999999999999999:1\n", "past the limit"},
      {"Features\n1 1:1\n", "a.svm:1: 'Features' is not a row"},
      {"label,features\n1 1:1\n", "a.svm:1: 'label,features' is not a row"},
      {"cat,1:1 2:1\ndog,1:2\n", "a.svm:1: 'cat,1:1' may be a label or hold a pair"},
      {"1:1 2:1\nl:1 2:2\n", "a.svm:2: 'l:1' may be a label or hold a pair"},
      {"1 1:1\n1;5;3\n", "a.svm:2: '1;5;3' is not a row"},
      {"# nothing\n", "0 rows"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal("a.svm", text), HasSubstr(message));
  EXPECT_THAT(refusal("a.svm", "1 0:1\n", {.index_base = 1}), HasSubstr("index 0 occurs"));
  EXPECT_THAT(refusal("a.svm", "1 3:1\n", {.columns = 2}), HasSubstr("it has 3 columns"));
  EXPECT_THAT(refusal("a.csv", "1 3:1\n"), HasSubstr("--format libsvm"));
}

TEST_F(Libsvm, LabelsThatMayBeDataGetANote) {
  EXPECT_THAT(notes("chr:7 1:1\nchr:9 1:2\n"),
              ElementsAre(HasSubstr("'chr:7' are read as labels")));
  EXPECT_THAT(notes("1 1:1\n1,5,3\n"), ElementsAre(HasSubstr("'1,5,3' are read as the labels")));
  EXPECT_THAT(notes("1,2 1:1\n1,5,3\n"), ElementsAre());
}

TEST_F(Libsvm, TimesOfDayAreNotTakenForPairs) {
  const char* const text = "1.5\t10:30\n2\t9:45\n";
  EXPECT_THAT(refusal("a.txt", text), HasSubstr("--format csv or --format libsvm"));
  EXPECT_EQ(read("a.tsv", text, {.skip_columns = {"1"}}), (Rows{{1.5}, {2}}));
  EXPECT_EQ(read("a.svm", "1 2:30\n"), (Rows{{0, 30}}));
}

TEST_F(Libsvm, WritingKeepsEmptyLastColumns) {
  OutputFile file(path("a.svm"));
  write_matrix(file, read_matrix(save("a.csv", "5,0,0\n0,2,0\n")));
  file.commit();
  EXPECT_EQ(content_of("a.svm"), "0 1:5 3:0\n0 2:2\n");
}

TEST_F(Libsvm, IndicesWidenOnlyWhenTheyMust) {
  const auto indices_of = [&](const char* text) {
    return std::get<CsrView>(read_matrix(save("a.svm", text)).view()).indices.type;
  };
  EXPECT_EQ(indices_of("1 2000000000:1\n"), Scalar::int32);
  EXPECT_EQ(indices_of("1 4294967297:1\n1 1:1\n"), Scalar::int64);
  EXPECT_EQ(read_matrix(path("a.svm")).columns(), 4294967297);
}

TEST_F(Libsvm, TheIndexBaseIsDecidedOnceForBothFiles) {
  const auto zero = save("zero.svm", "1 0:1 2:5\n");
  const auto one = save("one.svm", "1 2:5\n1 1:7\n");
  EXPECT_EQ(rows_in(read_datasets(zero, one).second.matrix), (Rows{{0, 0, 5}, {0, 7, 0}}));
  EXPECT_EQ(rows_in(read_datasets(one, zero, {.max_rows = 1}).first.matrix), (Rows{{0, 0, 5}}));
  EXPECT_EQ(rows_in(read_datasets(one, one, {.max_rows = 1}).second.matrix),
            (Rows{{0, 5}, {7, 0}}));
}

TEST_F(Libsvm, PiecesJoinInOrderAndTheFirstFaultWins) {
  constexpr std::int64_t kRows = 100'000;
  std::string text;
  for (std::int64_t row = 0; row < kRows; ++row) {
    text +=
        fmt::format("1 qid:1 {}:{} 9:0.5 # a:b\n{}", 1 + row % 7, row, row % 9 == 0 ? "\n" : "");
  }
  const Matrix matrix = read_matrix(save("a.svm", text));
  ASSERT_EQ(matrix.rows(), kRows);
  const auto& csr = std::get<CsrView>(matrix.view());
  for (std::int64_t row = 0; row < kRows; ++row) {
    ASSERT_EQ(index_at(csr.offsets, row + 1), 2 * row + 2);
    ASSERT_EQ(index_at(csr.indices, 2 * row), row % 7);
    ASSERT_EQ(static_cast<const double*>(csr.values.data)[2 * row], row);
  }
  EXPECT_THAT(refusal("a.svm", text + "1 x\n" + text + "1 y\n"), HasSubstr("a.svm:111113: "));
}

std::string market(const char* kind, const char* rest) {
  return fmt::format("%%MatrixMarket matrix {}\n% comment\n{}", kind, rest);
}

TEST_F(MatrixMarket, ReadsEveryKind) {
  const std::tuple<const char*, const char*, Rows> cases[] = {
      {"coordinate real general", "2 2 3\n2 1 .5\n\n1 2 1\n2 1 2\n", {{0, 1}, {2.5, 0}}},
      {"Coordinate Pattern Symmetric", "2 2 2\r\n2 1\r\n2 2", {{0, 1}, {1, 1}}},
      {"coordinate integer skew-symmetric", "2 2 1\n2 1 4\n", {{0, -4}, {4, 0}}},
      {"array real general", "2 3\n1\n2\n3\n4\n5\n6\n", {{1, 3, 5}, {2, 4, 6}}},
      {"array real general", "1 1\n9007199254740993\n", {{0x1p53}}},
      {"array real symmetric", "2 2\n1\n2\n3\n", {{1, 2}, {2, 3}}},
      {"array real skew-symmetric", "2 2\n7\n", {{0, -7}, {7, 0}}}};
  for (const auto& [kind, rest, rows] : cases) {
    EXPECT_EQ(read("a.txt", market(kind, rest)), rows) << kind;
  }
}

TEST_F(MatrixMarket, TransposesBeforeItCountsRows) {
  const std::string text = market("coordinate real general", "2 3 3\n1 1 1\n2 2 2\n1 3 3\n");
  EXPECT_EQ(read("a.mtx", text, {.transpose = true, .max_rows = 2}), (Rows{{1, 0}, {0, 2}}));
}

TEST_F(MatrixMarket, FaultsHaveTheirLineAndCause) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"coordinate complex general", "1 1 1\n1 1 1 0\n", "a.mtx:1: the values are 'complex'"},
      {"coordinate real general", "2 2 900000000000\n1 1 1\n", "a.mtx:3: the size line promises"},
      {"coordinate real general", "2 2 1\n1 1 1\n2 2 1\n", "but the file has 2"},
      {"coordinate real general", "2 2 1\n0 1 1\n", "a.mtx:4: row 0 is not between 1 and 2"},
      {"coordinate real general", "2 2 1\n1 1\n", "a.mtx:4: a value is missing"},
      {"coordinate real general", "2000000000 2 1\n1 1 1\n", "the limit is"},
      {"coordinate pattern general", "2 2 1\n1 1 5\n", "a.mtx:4: '5' follows"},
      {"coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1\n", "entries in both"},
      {"array integer general", "1 1\n9007199254740993\n", "no exact float64 value"},
      {"array real general", "4000000000 4000000000\n1\n", "more entries than any file"}};
  for (const auto& [kind, rest, message] : cases) {
    EXPECT_THAT(refusal("a.mtx", market(kind, rest)), HasSubstr(message));
  }
}

}  // namespace
}  // namespace nearkin
