#include <fmt/format.h>

#include <cmath>

#include "scratch.hpp"

namespace nearkin {
namespace {

using namespace std::string_view_literals;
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
           ",A,A\n,x,y\nindex,,\n0,1.5,2\n1,-3,40\n",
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
      {"1,2,3\n,5,6\n", "a.csv:2: column 0: a value is missing"},
      {"1;2\n3,4\n5,6\n", "a.csv:1: column 0: '1;2' is not a number"},
      {"#a,1,NA\n#b,2,3\n#c,4,5\n", "a.csv:1: column 2: 'NA'"},
      {"a,u,1\nb,v,2,3\nc,w,4,5\n", "a.csv:1: this line has 3 fields"},
      {"NA,NA\n1,2\n", "a.csv:1: column 0: 'NA'"},
      {"x,y\nNA,NA\n1,2\n", "a.csv:2: column 0 ('x'): 'NA'"},
      {"1,2,3\n4,oops,6\n", "a.csv:2: column 1: 'oops' is not a number"},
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
      {"1,5;2\n3.5;4\n", "a.csv:2: both '1,5' and '3.5' occur"},
      {"x,y\n1,9007199254740993\n",
       "a.csv:2: column 1 ('y'): the integer '9007199254740993' has no"},
      {"a,b\nc,d\n", "no column of numbers"},
      {"x,y\n", "0 rows"},
      {"a:1.5:2\nb:3:4\n", "try --delimiter ':'"},
      {"1\0,\0\x32\0"sv, "--encoding UTF-16LE"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal("a.csv", text), HasSubstr(message));
}

TEST_F(Delimited, ThousandsAreReadBesideFractions) {
  for (const char* text :
       {"x,y\n\"1,064\",1\n2.5,7\n", "x,y\n1 064,1\n2.5,7\n", "1,064\t1\n2.5\t7\n",
        "1.064;1\n2,5;7\n", "1,064;1\n2.5;7\n", "1\u00a0064,0;1\n2,5;7\n"}) {
    EXPECT_EQ(read("a.csv", text), (Rows{{1064, 1}, {2.5, 7}})) << text;
  }
  EXPECT_EQ(read("a.csv", "kg\n1 064\n2.5\n"), (Rows{{1064}, {2.5}}));
}

TEST_F(Delimited, AFixedFormatOfThreePlacesHasTheUsualMark) {
  EXPECT_THAT(notes("47.691\t512\n"), ElementsAre(HasSubstr("read with a decimal point")));
  EXPECT_THAT(notes("47,691;512\n"), ElementsAre(HasSubstr("read with a decimal comma")));
  EXPECT_THAT(notes("47.691\t0.512\n"), ElementsAre());
}

TEST_F(Delimited, NumbersThatCanOnlyBeNamesAreAHeader) {
  EXPECT_EQ(read("a.csv", "0,1,2\n0.5,1.0,2.5\n"), (Rows{{0.5, 1, 2.5}}));
  EXPECT_EQ(read("a.csv", "land,2019,2020,2021\nx,1,2,3\n"), (Rows{{1, 2, 3}}));
  EXPECT_EQ(read("a.csv", ",50,7\nx,1,2\n"), (Rows{{1, 2}}));
  EXPECT_EQ(read("a.csv", "0,1,2,label\n1.5,2.5,0.5,cat\n"), (Rows{{1.5, 2.5, 0.5}}));
}

TEST_F(Delimited, AFirstRowLikeTheOthersIsData) {
  for (const char* text :
       {"ann,1,2,5\nbob,4,0,3\ncy,0,3,4\n", "1,2,3\n4,5,6\n7,8,9\n", "1,2\n5,3\n0,0\n",
        "a,1,2,3\nb,1,2,4\nc,9,0,0\n", "Bern,540\nOslo,23\nRome,21\n",
        "a,2001,1999\nb,1987,2004\nc,1990,1995\n", "0\n3\n7.5\n"}) {
    EXPECT_EQ(read("a.csv", text).size(), 3) << text;
  }
}

TEST_F(Delimited, OneColumnOfNumbersIsOneFeature) {
  EXPECT_EQ(read("a.csv", "city,height\nOslo,23\nBern,540\nRome,21\n"), (Rows{{23}, {540}, {21}}));
  EXPECT_EQ(read("a.csv", "id\n1\n2\n3\n"), (Rows{{1}, {2}, {3}}));
}

TEST_F(Delimited, TheWordsOfWord2vecAreIdsWhateverTheyLookLike) {
  const Dataset data =
      read_dataset(save("a.vec", "5 2\n1999 1 2\n. 3 4\n\"a\" 5 6\n# 7 8\nall 16 20\n"));
  EXPECT_EQ(rows_in(data.matrix), (Rows{{1, 2}, {3, 4}, {5, 6}, {7, 8}, {16, 20}}));
  EXPECT_THAT(data.row_names, ElementsAre("1999", ".", "\"a\"", "#", "all"));
  EXPECT_THAT(refusal("a.vec", "3 2\n7 1 2\n8 3 4\n"), HasSubstr("promises 3 rows"));
}

TEST_F(Delimited, AnIdKeepsTheBlanksWithinItsQuotes) {
  ReadOptions options;
  options.id_column = "name";
  const Dataset data =
      read_dataset(save("a.csv", "\" name\",x\n\" a\",1.5\n a ,2.5\n\"a \",3.5\n"), options);
  EXPECT_THAT(data.row_names, ElementsAre(" a", "a", "a "));
}

TEST_F(Delimited, ANamedSumIsLeftOut) {
  const Rows rows{{1.5, 2}, {-3, 40}};
  for (const std::string name : {"All", "Summe", "Sum:", "Grand Total", "\u5408\u8a08"}) {
    EXPECT_EQ(read("a.csv", "k,x,y\na,1.5,2\nb,-3,40\n" + name + ",-1.5,42\n"), rows) << name;
    EXPECT_EQ(read("a.csv", name + ",-1.5,42\na,1.5,2\nb,-3,40\n"), rows) << name;
  }
  EXPECT_EQ(read("a.csv", "a,u,1.5,2\nb,v,-3,40\n,Total,-1.5,42\n"), rows);
  EXPECT_EQ(read("a.csv", "a,1.26\nb,1.26\nTotal,2.5\n").size(), 2);
  const auto file = save("a.csv", "k,x\nAll,3\na,1\nb,2\n");
  EXPECT_THAT(read_dataset(file, {.id_column = "k", .max_rows = 1}).row_names, ElementsAre("a"));
  EXPECT_EQ(read_matrix(file, {.totals = Totals::keep}).rows(), 3);
}

TEST_F(Delimited, ARowThatIsNotTheSumStays) {
  std::string centred = "name,x,y\n";
  for (int row = 0; row < 20'000; ++row) centred += row % 2 == 0 ? "a,1.5,-2.5\n" : "b,-1.5,2.5\n";
  for (const char* last : {"TotalEnergies,1.3,-0.7\n", "Total,1.3,-0.7\n", "origin,0,0\n"}) {
    EXPECT_EQ(read("a.csv", centred + last).size(), 20'001) << last;
  }
  EXPECT_EQ(read("a.csv", "a,0,0\nb,1,0\nc,0,1\nd,1,1\n").size(), 4);
}

TEST_F(Delimited, QuotesInTabSeparatedTitlesSwallowNoRow) {
  const auto file =
      save("a.tsv", "title\tx\n\"Heroes\t1\nb\t5\nc\t2\nBlue Monday 12\"\t4\n\"two\nlines\"\t9\n");
  const Dataset data = read_dataset(file, {.id_column = "title"});
  EXPECT_EQ(rows_in(data.matrix), (Rows{{1}, {5}, {2}, {4}, {9}}));
  EXPECT_THAT(data.row_names, ElementsAre("\"Heroes", "b", "c", "Blue Monday 12\"", "two\nlines"));
}

TEST_F(Delimited, EncodingsBecomeUtf8) {
  const auto name_in = [&](std::string_view text, const char* encoding) {
    return read_dataset(save("a.txt", text), {.id_column = "0", .encoding = encoding})
        .row_names.at(0);
  };
  EXPECT_EQ(name_in("\xe9,1\n", "latin1"), "\u00e9");
  EXPECT_EQ(name_in("\xff\xfe\xe9\0\t\0\x31\0\r\0\n\0"sv, ""), "\u00e9");
  EXPECT_EQ(name_in("\xfe\xff\0\xe9\0\t\0\x31"sv, "latin1"), "\u00e9");
  EXPECT_EQ(name_in("\xe9\0\t\0\x31\0"sv, "UTF-16LE"), "\u00e9");
  EXPECT_THAT(refusal("a.txt", "a,1\n\xe9,2\n", {.encoding = "UTF-8"}),
              HasSubstr("line 2 is not UTF-8"));
  EXPECT_THAT(refusal("a.txt", "1\n", {.encoding = "runes"}), HasSubstr("no encoding 'runes'"));
}

TEST_F(Delimited, SkippedLinesAreNeverLookedAt) {
  EXPECT_EQ(read("a.csv", "7;7;7\nx,y\n1,2\n\"oops\n3,4\nend\"\n\n", {.skip_rows = {-1, 0, 3}}),
            (Rows{{1, 2}, {3, 4}}));
  EXPECT_THAT(refusal("a.csv", "a\n1\nb\n2\n", {.skip_rows = {0}}), HasSubstr("a.csv:3: "));
  EXPECT_THAT(refusal("a.csv", "1\n2\n", {.skip_rows = {2}}), HasSubstr("lines run from 0 to 1"));
  EXPECT_THAT(refusal("a.svm", "1 1:1\n", {.skip_rows = {0}}), HasSubstr("is for delimited text"));
}

TEST_F(Delimited, UsedColumnsComeInTheOrderGiven) {
  const char* const text = "id,x,gap,y\n1,5,NA,6\n2,7,3,8\n";
  EXPECT_EQ(read("a.csv", text, {.use_columns = {"-1", "id"}}), (Rows{{6, 1}, {8, 2}}));
  EXPECT_THAT(notes(text, {.use_columns = {"x"}}), ElementsAre());
  EXPECT_THAT(refusal("a.csv", text, {.use_columns = {"x", "1"}}), HasSubstr("a second time"));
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
              ElementsAre(HasSubstr("row names"), HasSubstr("'kind'"), HasSubstr("no values")));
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
