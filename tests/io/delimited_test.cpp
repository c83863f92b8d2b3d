#include <fmt/format.h>

#include <cmath>

#include "scratch.hpp"

namespace nearkin {
namespace {

using namespace std::string_view_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Delimited = Scratch;

TEST_F(Delimited, EveryWayOfSavingGivesTheSameMatrix) {
  for (const char* text : {
           "1.5,2\n-3,40\n",
           "1.5;2\r\n-3;40",
           "1,5;2\r-3;40\r",
           "1,5\t2\n-3\t40\n",
           "1,5 2\n-3 40\n",
           "1.5|2\n-3|40\n",
           "   1.5e+00   2. # note\n  -3 \t 4E1  \n",
           "1.5, 2\n\u22123, +40\n",
           "1.5 , 2\n-3 , 40\n",
           "1.5,2,\n-3,40,\n",
           "x,y\n1.5,2,\n-3,40,\n",
           "\xef\xbb\xbf\"1.5\",\"2\"\n\"-3\",\"40\"\n",
           "sep=;\nx;y\n1,5;2\n-3;40\n",
           "# a, \"b\n\nx,y\n1.5,2\n#9,9\n,\n \n-3,40\n\n",
           "Results, May\nRows,2\n\nx,y\ncm,kg\n1.5,2\n-3,40\n",
           "My data\n1.5 2\n-3 40\n",
           "\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",-3,40\n",
           "\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" -3 40\n",
           "x\ty\n1\t1.5\t2\n2\t-3\t40\n",
           ",0,1\n0,1.5,2\n1,-3,40\n",
           "name,x,y,day\n\"a, \"\"b\"\"\nc\",1.5,2,2024-01-31\n,-3,40,2024-02-01\n",
           "Sample 1\t1.5\t2\nSample 2\t-3\t40\n",
           "1.5,2,2024-01-31 10:30\n-3,40,2024-01-31 9:45:10\n",
           "a;b,1.5,2\nc;d,-3,40\n",
           "2 2\n\" 1.5 2\n# -3 40\n",
           "#ff8800,1.5,2\n#0088ff,-3,40\n",
           "a,1.5,2\nb,-3,40\nTotal,-1.5,42\n",
       }) {
    EXPECT_EQ(refusal("a.txt", text), "accepted") << text;
    EXPECT_EQ(read("a.txt", text), (Rows{{1.5, 2}, {-3, 40}})) << text;
  }
}

TEST_F(Delimited, FaultsHaveTheirLineColumnAndCause) {
  const std::pair<std::string_view, const char*> cases[] = {
      {"x,y\n1,2\n3,NA\n", "a.csv:3: column 1 ('y'): 'NA' is a missing value"},
      {"1,,3\n4,5,6\n", "a.csv:1: column 1: a value is missing"},
      {",2,3\n4,5,6\n", "a.csv:1: column 0: a value is missing"},
      {"1;2\n3,4\n5,6\n", "a.csv:1: column 0: '1;2' is not a number"},
      {"#a,1,NA\n#b,2,3\n#c,4,5\n", "a.csv:1: column 2: 'NA'"},
      {"a,u,1\nb,v,2,3\nc,w,4,5\n", "a.csv:1: this line has 3 fields"},
      {"NA,NA\n1,2\n", "a.csv:1: column 0: 'NA'"},
      {"x,y\nNA,NA\n1,2\n", "a.csv:2: column 0 ('x'): 'NA'"},
      {"1,oops,3\n4,5,6\n", "a.csv:1: column 1: 'oops' is not a number"},
      {"1,2\n#N/A,3\n", "a.csv:2: column 0: '#N/A' is a missing value"},
      {"1,2\n3,inf\n", "a.csv:2: column 1: 'inf' is not a finite"},
      {"x,y\n1,2\nx,y\n3,4\n", "a.csv:3: column 0 ('x'): 'x' is not a number"},
      {"a,1,2\nb,3,4\n5,6,7\n", "a.csv:1: column 0 has numbers on some lines"},
      {"1,2\n3,4,5\n6,7\n", "a.csv:2: this line has 3 fields, but the other rows have 2"},
      {"1,2\n3,4,5\n6,7,8\n", "a.csv:1: this line has 2 fields"},
      {"x,y\n1,5,2,5\n3,5,4,5\n", "a.csv:1: this header has 2 names, but the rows have 4"},
      {"x,y,z\n\"1,5\",2,3\n", "decimal comma"},
      {"x,y,z\n5%,2,3\n7%,4,5\n", "'5%' is not a plain number"},
      {"1\t2,500\n3\t700\n", "thousands separator"},
      {"1\t2.500\n3\t700\n", "thousands separator"},
      {"1;2.125\n3;700\n", "thousands separator"},
      {"47.691;2.125\n3.001;12.345\n", "thousands separator"},
      {"1;2,500\n3;700\n", "thousands separator"},
      {"1,5;2\n3.5;4\n", "a.csv:2: both '3.5' and '1,5' occur"},
      {"id,text\n1,hello\n2,world\n", "probably an id"},
      {"a,b\nc,d\n", "no column of numbers"},
      {"x,y\n", "0 rows"},
      {"\xff\xfe\x31\0,\0\x32\0"sv, "UTF-16"},
      {"1\0,\0\x32\0"sv, "UTF-16"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal("a.csv", text), HasSubstr(message));
}

TEST_F(Delimited, OptionsSettleWhatIsInDoubt) {
  EXPECT_EQ(read("a.tsv", "1\t2,500\n", {.decimal = ','}), (Rows{{1, 2.5}}));
  EXPECT_EQ(read("a.csv", "1;2.125\n", {.decimal = '.'}), (Rows{{1, 2.125}}));
  EXPECT_EQ(read("a.csv", "10,20\n1,2\n", {.header = true}), (Rows{{1, 2}}));
  EXPECT_EQ(read("a.csv", "0,1,2\n.5,.5,.5\n", {.header = false}).size(), 2);
  EXPECT_EQ(read("a.csv", "id,text\n1,hello\n", {.skip_columns = {"text"}}), (Rows{{1}}));
}

TEST_F(Delimited, LikelyGuessesGetANote) {
  EXPECT_THAT(notes("47.691\t512\n"), ElementsAre(HasSubstr("read with a decimal point")));
  EXPECT_THAT(notes("47,691;512\n"), ElementsAre(HasSubstr("read with a decimal comma")));
  EXPECT_THAT(notes("47.691\t0.512\n"), ElementsAre());
  EXPECT_THAT(notes("x,Date\n1,45301\n"), ElementsAre(HasSubstr("--skip-columns=Date")));
}

TEST_F(Delimited, ColumnNumbersAreAHeaderOnlyWhereNoRowLooksLikeThem) {
  EXPECT_EQ(read("a.csv", "0,1,2\n0.5,1.0,2.5\n"), (Rows{{0.5, 1, 2.5}}));
  EXPECT_EQ(read("a.csv", "land,2019,2020,2021\nx,1,2,3\n"), (Rows{{1, 2, 3}}));
  const Dataset data = read_dataset(save("a.csv", "0,1,2\n3,4,5\n"));
  EXPECT_EQ(data.matrix.rows(), 2);
  EXPECT_THAT(data.notes, Contains(HasSubstr("--header yes")));
}

TEST_F(Delimited, TellsWhatItLeavesOut) {
  const auto file =
      save("a.csv", ",id,x,gap,y,kind,label\n0,7,1,NA,2,u,1\n,,,,,,\n1,08,3,5,4,v,0\n");
  const Dataset data = read_dataset(file, {.skip_columns = {"gap", "-1"}, .id_column = "id"});
  EXPECT_EQ(rows_in(data.matrix), (Rows{{1, 2}, {3, 4}}));
  EXPECT_THAT(data.row_names, ElementsAre("7", "08"));
  EXPECT_THAT(data.column_names, ElementsAre("x", "y"));
  EXPECT_THAT(data.columns_left_out, ElementsAre("0", "id", "gap", "kind", "label"));
  EXPECT_THAT(data.notes,
              ElementsAre(HasSubstr("no values"), HasSubstr("row names"), HasSubstr("'kind'")));
  EXPECT_THAT(refusal("a.csv", "x,y\n1,2\n", {.skip_columns = {"z"}}), HasSubstr("no column 'z'"));
  EXPECT_EQ(read("a.txt", "# t x y\n0 1 2\n", {.skip_columns = {"t"}}), (Rows{{1, 2}}));
}

TEST_F(Delimited, SkipsColumnsAndThenTransposes) {
  const Dataset data = read_dataset(save("a.tsv", "gene\tc1\tc2\tc3\ng1\t1\t2\t3\ng2\t4\t5\t6\n"),
                                    {.transpose = true, .skip_columns = {"c2"}, .id_column = "0"});
  EXPECT_EQ(rows_in(data.matrix), (Rows{{1, 4}, {3, 6}}));
  EXPECT_THAT(data.row_names, ElementsAre("c1", "c3"));
}

TEST_F(Delimited, MaxRowsLooksNoFurther) {
  EXPECT_EQ(read("a.csv", "1,2\n3,4\n5,NA\n", {.max_rows = 2}), (Rows{{1, 2}, {3, 4}}));
}

TEST_F(Delimited, QueriesNeedTheSameColumns) {
  const auto corpus = save("a.csv", "x,y\n1,2\n");
  EXPECT_THAT([&] { read_datasets(corpus, save("b.csv", "y,x\n1,2\n")); },
              testing::ThrowsMessage<Error>(HasSubstr("headers differ")));
  EXPECT_THAT([&] { read_datasets(corpus, save("b.csv", "1,2,3\n")); },
              testing::ThrowsMessage<Error>(HasSubstr("has 2 columns, but")));
  EXPECT_EQ(read_datasets(corpus, save("b.svm", "0 1:1\n")).second.matrix.columns(), 2);
}

TEST_F(Delimited, QuotedLineEndsMayFallBetweenPieces) {
  constexpr std::int64_t kRows = 30'000;
  std::string text;
  for (std::int64_t row = 0; row < kRows; ++row) {
    text += fmt::format("\"{}\nx,1,2\n\",{},0.5\n", std::string(60, 'a'), row);
  }
  const Rows rows = read("a.csv", text);
  ASSERT_EQ(rows.size(), kRows);
  for (std::int64_t row = 0; row < kRows; ++row) ASSERT_EQ(rows[row][0], row);
}

TEST_F(Delimited, ALateNumberInAnEmptyColumnIsNotLost) {
  std::string text = "x,y,z\n";
  for (int row = 0; row < 500; ++row) text += "1,2,\n";
  EXPECT_THAT(refusal("a.csv", text + "1,2,3\n"), HasSubstr("a.csv:2: column 2 ('z') has numbers"));
}

TEST_F(Delimited, ArraysKeepIntegersAndNotANumber) {
  const Dataset integers = read_array(save("a.txt", "9007199254740993\n-1\n"));
  const Values values = std::get<DenseView>(integers.matrix.view()).values;
  ASSERT_EQ(values.type, Scalar::int64);
  EXPECT_EQ(*static_cast<const std::int64_t*>(values.data), 9007199254740993);
  EXPECT_TRUE(integers.one_dimensional);
  EXPECT_TRUE(std::isnan(rows_in(read_array(save("a.txt", "1 nan 2.5\n")).matrix)[0][1]));
  EXPECT_EQ(io::type_of(read_array(save("a.svm", "0 2:7\n")).matrix), Scalar::int64);
}

}  // namespace
}  // namespace nearkin
