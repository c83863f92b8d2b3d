// Delimited text that can be read in two ways stops with the option that settles it.

#include <cmath>

#include "scratch.hpp"

namespace nearkin {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using DelimitedDoubt = Scratch;

TEST_F(DelimitedDoubt, SpreadsheetErrorsAreNoComments) {
  for (const std::string error : {"#NV", "#WERT!", "#####", "#\u00a1VALOR!", "#N/D", "#NOM?"}) {
    const auto is_missing = HasSubstr("is a missing value");
    EXPECT_THAT(refusal("a.csv", "1;2\n" + error + ";3\n4;5\n"), is_missing);
    EXPECT_THAT(refusal("a.csv", error + ";3\n4;5\n"), is_missing);
    EXPECT_THAT(refusal("a.csv", "1;2\n" + error + ";" + error + "\n"), is_missing);
    EXPECT_THAT(refusal("a.csv", "1\n" + error + "\n4\n"), is_missing);
  }
  EXPECT_THAT(refusal("a.csv", "#####\n1\n2\n"), HasSubstr("--skip-rows=0"));
  EXPECT_THAT(notes("1;2\n#YOK;3\n4;5\n"), ElementsAre(HasSubstr("such as '#YOK;3'")));
  EXPECT_THAT(notes("#####\n### Run 7\n1 2\n# the rest\n3 5\n"), ElementsAre());
}

TEST_F(DelimitedDoubt, ALevelOfAnIndexWithoutANameAsks) {
  for (const std::string first : {"", "split"}) {
    const std::string text = first + ",,a,b\ntrain,0,1.5,2\ntest,0,-3,40\n";
    EXPECT_THAT(refusal("a.csv", text), HasSubstr("--skip-columns=1"));
    EXPECT_EQ(read("a.csv", text, {.skip_columns = {"1"}}), (Rows{{1.5, 2}, {-3, 40}}));
  }
}

TEST_F(DelimitedDoubt, TruthValuesAreFeaturesOnceNamed) {
  const char* const text = "a,flag\n1.5,True\n-3,FALSE\n";
  EXPECT_EQ(read("a.csv", text), (Rows{{1.5}, {-3}}));
  EXPECT_EQ(read("a.csv", text, {.use_columns = {"a", "flag"}}), (Rows{{1.5, 1}, {-3, 0}}));
}

TEST_F(DelimitedDoubt, NamesMayStartLikeComments) {
  for (const char* text : {"name,x,y\n% fat,1.5,2\nsalt,-3,40\n", "a,1.5,2\n# of eggs,-3,40\n",
                           "#1,1.5,2\n#2,-3,40\n", "# lots\nname,x,y\n% a,1.5,2\n% b,-3,40\n"}) {
    EXPECT_EQ(read("a.csv", text), (Rows{{1.5, 2}, {-3, 40}})) << text;
    EXPECT_THAT(notes(text), Contains(HasSubstr("start like a comment"))) << text;
  }
}

TEST_F(DelimitedDoubt, AFirstRowThatMayBeAHeaderAsks) {
  const std::pair<const char*, ReadOptions> cases[] = {
      {"0,1\n1.5,2.5\n", {}},
      {"\"1\",\"2\"\n1.5,2.5\n", {}},
      {"sample,400,410\n7,1.5,2.5\n", {.id_column = "0"}},
      {"sample,400,410\na,1.5,2.5\n", {.id_column = "sample"}},
      {"1,oops\n1.5,2.5\n", {}},
      {"sample,400,410,420\na,1.5,2.5,0.5\n", {.skip_columns = {"-1"}}},
      {"4,3,label\n1.5,2.5,1\n", {.skip_columns = {"-1"}}},
      {"1O,2O\n1.5,2.5\n", {}}};
  for (auto [text, options] : cases) {
    EXPECT_THAT(refusal("a.csv", text, options), HasSubstr("--header yes")) << text;
    options.header = true;
    EXPECT_EQ(read("a.csv", text, options), (Rows{{1.5, 2.5}})) << text;
  }
}

TEST_F(DelimitedDoubt, AFirstRowThatStandsApartAsks) {
  const std::string ratings = "ann,1,2,5\nbob,4,0,3\ncy,0,3,4\n";
  for (const std::string& text :
       {"user,50,296,318\n" + ratings, "who,318,50,296\n" + ratings, "gene,1,2,3\n" + ratings,
        "probe,1,2,3\n" + ratings, "nm,400.5,410.2,420.1\n" + ratings, "#OTU,11,12,13\n" + ratings,
        std::string("country,2019,2020\nus,21000,20900\nfr,2700,2600\ntv,40,50\n"),
        std::string("shop,101,205,310\na,150,230,90\nb,120,80,950\nc,10,300,20\n"),
        std::string("land,2019\nus,3\nfr,2\ntv,4\n"), std::string("0,1,2\n3,4,5\n9,1,4\n2,2,0\n"),
        std::string("0\n0.5\n1.5\n0.25\n")}) {
    EXPECT_THAT(refusal("a.csv", text), HasSubstr("a.csv:1: ")) << text;
    EXPECT_THAT(refusal("a.csv", text), HasSubstr("--header yes or --header no")) << text;
    EXPECT_EQ(read("a.csv", text, {.header = true}).size(), 3) << text;
    EXPECT_EQ(read("a.csv", text, {.header = false}).size(), 4) << text;
  }
}

TEST_F(DelimitedDoubt, ALineOfWordsThatMayBeARowAsks) {
  EXPECT_THAT(refusal("a.csv", "a,n.d.,n.d.\nb,1,2\n"), HasSubstr("--header yes"));
  EXPECT_THAT(refusal("a.csv", "k,x,y\na,n.d.,n.d.\nb,1,2\n"), HasSubstr("--skip-rows=1"));
  EXPECT_THAT(refusal("a.csv", ",0,1\n"), HasSubstr("0 rows"));
}

TEST_F(DelimitedDoubt, AColumnThatMayBeAnIdAsks) {
  for (const std::string name :
       {"customer_id", "PassengerId", "Unnamed: 0", "...1", "id", "label"}) {
    const std::string text = name + ",x\n17,1.5\n4,2.5\n";
    EXPECT_THAT(refusal("a.csv", text),
                AllOf(HasSubstr(name), HasSubstr("--skip-columns="), HasSubstr("--use-columns=")));
    EXPECT_EQ(read("a.csv", text, {.skip_columns = {name}}), (Rows{{1.5}, {2.5}}));
    EXPECT_EQ(read("a.csv", text, {.id_column = name}), (Rows{{1.5}, {2.5}}));
    EXPECT_EQ(read("a.csv", text, {.use_columns = {name, "x"}}), (Rows{{17, 1.5}, {4, 2.5}}));
  }
  for (const char* text : {"n,x\n1,5\n2,3\n3,9\n", "# n x\n0 5\n1 3\n2 9\n"}) {
    EXPECT_THAT(refusal("a.txt", text), HasSubstr("--skip-columns=n")) << text;
  }
  EXPECT_EQ(read("a.csv", "n,x\n1,5\n2,3\n4,9\n").size(), 3);
}

TEST_F(DelimitedDoubt, NestedHeadersNameTheLinesToSkip) {
  const std::tuple<std::string, const char*, std::vector<std::int64_t>> cases[] = {
      {",A,A\n,x,y\nname,,\n", "--skip-rows=2", {2}},
      {"first,A,B\nsecond,x,y\nname,,\n", "--skip-rows=1,2", {1, 2}},
      {",sales,sales\nyear,2019,2020\nname,,\n", "--skip-rows=1,2", {1, 2}}};
  for (const auto& [header, hint, lines] : cases) {
    const std::string text = header + "a,1.5,2\nb,-3,40\n";
    EXPECT_THAT(refusal("a.csv", text), HasSubstr(std::string(hint) + ",")) << text;
    EXPECT_EQ(read("a.csv", text, {.skip_rows = lines}), (Rows{{1.5, 2}, {-3, 40}})) << text;
  }
}

TEST_F(DelimitedDoubt, ASumWithoutItsNameOrANameWithoutItsSumAsks) {
  for (const std::string last : {"Ukupno,7.75,45", ",7.75,45", "Total,7.75,15", "Total,7.76,45"}) {
    const std::string text = "k,x,y\na,1.5,2\nb,2.25,40\nc,4,3\n" + last;
    EXPECT_THAT(refusal("a.csv", text), AllOf(HasSubstr("a.csv:5: "), HasSubstr("--totals skip")))
        << last;
    EXPECT_EQ(read("a.csv", text, {.totals = Totals::skip}).size(), 3) << last;
    EXPECT_EQ(read("a.csv", text, {.totals = Totals::keep}).size(), 4) << last;
  }
}

TEST_F(DelimitedDoubt, QuotesThatJoinRowsAsk) {
  const char* const text = "\"Heroes,1\nb,5\nMonday 12\",4\n";
  EXPECT_THAT(refusal("a.csv", text),
              AllOf(HasSubstr("a.csv:1: "), HasSubstr("--quoted-newlines")));
  EXPECT_EQ(read("a.csv", text, {.quoted_newlines = false}), (Rows{{1}, {5}, {4}}));
  EXPECT_EQ(read("a.csv", text, {.quoted_newlines = true}), (Rows{{4}}));
}

TEST_F(DelimitedDoubt, TwoSeparatorsThatFitAsk) {
  const std::string text = "1.5,2,u;300\n-3,40,v;500\n";
  EXPECT_THAT(refusal("a.csv", text), HasSubstr("--delimiter ';' than with --delimiter ,"));
  EXPECT_EQ(read("a.csv", text, {.delimiter = ';'}), (Rows{{300}, {500}}));
  EXPECT_EQ(read("a.csv", "x,y,tags\n" + text), (Rows{{1.5, 2}, {-3, 40}}));
}

TEST_F(DelimitedDoubt, AMarkThatMaySeparateThousandsAsks) {
  for (const char* text : {"1\t2.125\n3\t700\n", "1;2.125\n3;700\n", "1,5;2.125\n3;700\n"}) {
    EXPECT_THAT(refusal("a.csv", text), HasSubstr("--decimal point or --decimal comma")) << text;
    EXPECT_EQ(read("a.csv", text, {.decimal = ','})[0][1], 2125) << text;
  }
  EXPECT_EQ(read("a.csv", "1;2.125\n3;700\n", {.decimal = '.'})[0][1], 2.125);
}

TEST_F(DelimitedDoubt, AForcedHeaderCostsNoRow) {
  for (const char* text : {"Title\n7;2\n3;4\n", "# x y\n7 2\n3 4\n"}) {
    EXPECT_THAT(refusal("a.txt", text, {.header = true}), HasSubstr("a.txt:1: --header yes may"));
  }
  EXPECT_EQ(read("a.txt", "Title\n0;1\n3;4\n", {.header = true}), (Rows{{3, 4}}));
  EXPECT_EQ(read("a.txt", "1 2\na 3 4\n", {.header = true}), (Rows{{3, 4}}));
}

TEST_F(DelimitedDoubt, RowNamesOfRAreNoFeature) {
  const Rows rows{{1.5, 2}, {-3, 40}};
  EXPECT_EQ(read("a.txt", "\"7\" 1.5 2\n\"3\" -3 40\n"), rows);
  EXPECT_EQ(read("a.txt", "\"1\" \"2\"\n\"7\" 1.5 2\n\"3\" -3 40\n"), rows);
  for (const char* text : {"x y\n7 1.5 2\n3 -3 40\n", "x\ty\n7\t1.5\t2\n3\t-3\t40\n"}) {
    EXPECT_THAT(refusal("a.txt", text), HasSubstr("row names, as from R, use --header yes"));
    EXPECT_EQ(read("a.txt", text, {.header = true}), rows);
  }
}

TEST_F(DelimitedDoubt, DecimalCommasBetweenCommas) {
  for (const char* text : {"Wert\n1,5\n2,5\n", "\"1,5\",\n\"2,5\",\n", "1,5\n2,5\n"}) {
    EXPECT_EQ(read("a.csv", text, {.decimal = ','}), (Rows{{1.5}, {2.5}})) << text;
  }
  for (const char* text : {"Wert\n1,5\n2,5\n", "1,5\n2\n3,5\n", "1,05\n2,5\n", "\"1,5\",2\n"}) {
    EXPECT_THAT(refusal("a.csv", text), HasSubstr("--decimal comma")) << text;
  }
  EXPECT_EQ(read("a.csv", "Title\n1,5\n", {.decimal = '.'}), (Rows{{1, 5}}));
  EXPECT_EQ(read("a.csv", "1,2,\"3,5\"\n", {.decimal = ','}), (Rows{{1, 2, 3.5}}));
}

TEST_F(DelimitedDoubt, RowsWithoutValuesNeverVanishUnseen) {
  for (const char* text : {"x,y\n,\n1,2\n", "1,2\n\"\",\"\"\n3,4\n", ",\n1,2\n", "1\n\n2\n"}) {
    EXPECT_THAT(notes(text), ElementsAre(HasSubstr("no values left out"))) << text;
  }
  EXPECT_THAT(notes("1\n2\n\n"), ElementsAre());
  EXPECT_THAT(refusal("a.csv", "1\n\"\"\n2\n"), HasSubstr("a.csv:2: column 0: a value is missing"));
  EXPECT_THAT(refusal("a.csv", "\"\"\n2\n"), HasSubstr("a.csv:1: column 0: a value is missing"));
}

TEST_F(DelimitedDoubt, AnArrayLosesNoValue) {
  for (const char* text :
       {"1O\n2\n3\n", "about 12\n7\n", "hello\n", "[1, 2, 3, 4]\n", "[1e-3, 2, .5]\n", "1,2,x,4\n",
        "1,,4\n", "1 2 3;\n4 5 6;\n", "\uff11\n2\n"}) {
    EXPECT_THAT([&] { read_array(save("a.txt", text)); },
                ThrowsMessage<Error>(HasSubstr("a.txt:1: ")))
        << text;
  }
  EXPECT_TRUE(std::isnan(rows_in(read_array(save("a.txt", "nan\n")).matrix)[0][0]));
  EXPECT_THAT(notes("l0\n2\n"), ElementsAre(HasSubstr("'l0' is read as the header")));
  EXPECT_THAT(read_array(save("a.txt", "1,5\n2,5\n")).notes,
              Contains(HasSubstr("--decimal comma")));
}

TEST_F(DelimitedDoubt, BlankLinesBelowALoneHeaderAreNoRows) {
  for (const std::string blanks : {"", "\n", " \r\n\t"}) {
    EXPECT_THAT(refusal("a.csv", "#,2\n" + blanks), HasSubstr("0 rows"));
    EXPECT_THAT(refusal("a.csv", "1,2\n" + blanks, {.header = true}), HasSubstr("0 rows"));
  }
}

TEST_F(DelimitedDoubt, AMixedColumnBlamesAWord) {
  EXPECT_THAT(refusal("a.csv", "1,2,3\na,4,5\nb,6,7\n"),
              HasSubstr("a.csv:2: column 0 has numbers on some lines, but here 'a'"));
}

TEST_F(DelimitedDoubt, ASearchComparesNamesWhereverTheyAre) {
  const auto differ = ThrowsMessage<Error>(HasSubstr("headers differ"));
  const auto commented = save("a.txt", "# x y\n1 2\n");
  EXPECT_THAT([&] { read_datasets(commented, save("b.txt", "# y x\n1 2\n")); }, differ);
  const auto genes = save("a.csv", "gene,c,d\ng1,1,2\ng2,3,4\n");
  const auto swapped = save("b.csv", "gene,e,f\ng2,1,2\ng1,3,4\n");
  EXPECT_THAT([&] { read_datasets(genes, swapped, {.transpose = true}); }, differ);
  EXPECT_NO_THROW(read_datasets(genes, genes, {.transpose = true}));
}

}  // namespace
}  // namespace nearkin
