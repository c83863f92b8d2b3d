// Writing, reading back, and output files. tests/cli compares with NumPy, SciPy and pandas.

#include "io/format.hpp"
#include "scratch.hpp"

namespace nearkin {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Files : public Scratch {
 protected:
  fs::path write(const std::string& name, const Matrix& matrix, const WriteOptions& options = {}) {
    OutputFile file(path(name));
    write_matrix(file, matrix, options);
    file.commit();
    return path(name);
  }

  std::ptrdiff_t count_files() const { return std::distance(fs::directory_iterator(folder_), {}); }
};

TEST_F(Files, EveryFormatReadsBackAndRefusesEveryShorterCopy) {
  const Matrix dense = Matrix::dense(2, 3, std::vector<double>{1, 0, 2, 0, 0, 127});
  const Matrix sparse = read_matrix(write("sparse.npz", dense));
  for (const std::string extension : {"npy", "npz", "csr", "fbin", "ibin", "u8bin", "i8bin",
                                      "fvecs", "ivecs", "bvecs", "svm", "mtx", "csv", "tsv"}) {
    const std::string name = "a." + extension;
    EXPECT_EQ(rows_in(read_matrix(write(name, dense))), rows_in(dense)) << name;
    EXPECT_EQ(rows_in(read_matrix(write(name, sparse))), rows_in(dense)) << name;
    const Format format = parse_format(extension);
    if (format <= Format::csv) continue;
    const std::string whole = content_of(name);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      if (extension.ends_with("vecs") && 2 * size == whole.size()) continue;  // One whole row.
      EXPECT_THAT(refusal(name, whole.substr(0, size)), HasSubstr(name + ": ")) << size;
    }
  }
}

TEST_F(Files, TheListOfFormatsFollowsTheirEnum) {
  const std::pair<Format, const char*> cases[] = {
      {Format::automatic, "auto"}, {Format::libsvm, "libsvm"}, {Format::mtx, "mtx"},
      {Format::csv, "csv"},        {Format::npy, "npy"},       {Format::npz, "npz"},
      {Format::fvecs, "fvecs"},    {Format::ivecs, "ivecs"},   {Format::bvecs, "bvecs"},
      {Format::fbin, "fbin"},      {Format::ibin, "ibin"},     {Format::u8bin, "u8bin"},
      {Format::i8bin, "i8bin"},    {Format::csr, "csr"},       {Format::parquet, "parquet"},
      {Format::hdf5, "hdf5"}};
  for (const auto& [format, name] : cases) EXPECT_EQ(parse_format(name), format) << name;
}

TEST_F(Files, AFormatCanBeRegisteredAtRunTime) {
  io::FileFormat format{.name = "tally", .extensions = {"tally"}, .description = "a tally"};
  format.match = [](std::string_view content) {
    return content.starts_with("TALLY") ? io::Match::certain : io::Match::no;
  };
  format.read = [](const io::Bytes& bytes, const io::Request& /*request*/) {
    Dataset dataset;
    dataset.matrix = Matrix::dense(1, 1, std::vector{static_cast<double>(bytes.view.size() - 5)});
    return dataset;
  };
  format.contents = {Content::matrix};
  format.write_matrix = [](OutputFile& file, const MatrixView& matrix, io::Conversion /*how*/) {
    file.write("TALLY" + std::string(rows_of(matrix), '|'));
  };
  const Format added = io::register_format(format);
  EXPECT_STREQ(name_of(added), "tally");
  write("a.tally", Matrix::dense(3, 1, std::vector{0.0, 0.0, 0.0}));
  EXPECT_EQ(read("unnamed", content_of("a.tally")), Rows{{3}});
}

TEST_F(Files, ColumnsOfAnyDenseFormatArePickedByPosition) {
  const fs::path file = write("a.fvecs", Matrix::dense(2, 3, std::vector<float>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(rows_in(read_matrix(file, {.use_columns = {"-1", "0"}})), (Rows{{3, 1}, {6, 4}}));
  EXPECT_THAT(refusal("a.svm", "1 1:1\n", {.use_columns = {"0"}}), HasSubstr("this one is sparse"));
}

TEST_F(Files, NoHintIsGivenThatCannotHelp) {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, const char*> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"},
      {"1 2\nthe \0\0\x80\x3f\0\0\0\x40\n"sv, "binary word2vec"},
      {"% Iris\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1\n", "ARFF"}};
  for (const auto& [content, cause] : cases) {
    for (const char* name : {"a", "a.csv", "a.npy", "a.fbin"}) {
      EXPECT_THAT(refusal(name, content), testing::AllOf(HasSubstr(cause), Not(HasSubstr("--"))));
    }
  }
  EXPECT_THAT(refusal("a", "\x80\x04\x95\0\0\0"sv), Not(HasSubstr("--")));
  EXPECT_THAT(refusal("a.bin", "\1\0\0\0\2\0\0\0ab"sv), HasSubstr("fits --format u8bin or"));
}

TEST_F(Files, NothingIsRoundedUnasked) {
  const Matrix tenth = Matrix::dense(1, 1, std::vector{0.1});
  EXPECT_THROW(write("a.fbin", tenth), Error);
  EXPECT_THROW(write("a.bvecs", Matrix::dense(1, 1, std::vector{256.0})), Error);
  EXPECT_THROW(write("a.npy", Matrix::dense(1, 1, std::vector{1e300}), {.type = Scalar::float32}),
               Error);
  EXPECT_THROW(write("a.svm", Matrix::dense(1, 1, std::vector{INT64_MAX - 1})), Error);
  EXPECT_EQ(count_files(), 0);
  EXPECT_EQ(rows_in(read_matrix(write("a.fbin", tenth, {.type = Scalar::float32}))), Rows{{0.1F}});
}

TEST_F(Files, ArraysKeepEveryDigit) {
  const std::vector<std::int64_t> values{INT64_MAX, -1};
  for (const char* name : {"a.txt", "a.npy"}) {
    OutputFile file(path(name));
    write_array(file, values.data(), 2);
    file.commit();
    const Dataset array = read_array(path(name));
    const auto* data = std::get<DenseView>(array.matrix.view()).values.data;
    EXPECT_THAT(std::span(static_cast<const std::int64_t*>(data), 2), ElementsAre(INT64_MAX, -1));
  }
  EXPECT_THROW(read_matrix(path("a.npy")), Error);
}

TEST_F(Files, ATableNamesItsRowsInAnyColumn) {
  const std::vector<std::string> names{"a", "b,c"};
  std::vector<std::int64_t> others{1, 0};
  const std::vector<double> weights{0.5, 2};
  const ResultTable table{.rows = 2,
                          .columns = {{"row", Holds::rows},
                                      {"number", Holds::numbers, others.data()},
                                      {"weight", Holds::numbers, weights.data()},
                                      {"other", Holds::rows, others.data()}}};
  OutputFile file(path("a.csv"));
  write_table(file, table, {.row_names = names});
  file.commit();
  EXPECT_EQ(content_of("a.csv"), "row,number,weight,other\na,1,0.5,\"b,c\"\n\"b,c\",0,2,a\n");
  others[0] = 2;
  EXPECT_THROW(write_table(file, table, {.row_names = names}), UsageError);
}

TEST_F(Files, AnOlderFileStaysUntilTheCommitAndKeepsItsModeAndLinks) {
  fs::permissions(save("old.txt", "old"), fs::perms::owner_all);
  fs::create_symlink("old.txt", path("link.txt"));
  {
    OutputFile abandoned(path("link.txt"));
    abandoned.write("lost");
  }
  EXPECT_EQ(count_files(), 2);
  OutputFile file(path("link.txt"));
  file.write("new");
  EXPECT_EQ(content_of("old.txt"), "old");
  file.commit();
  EXPECT_EQ(content_of("old.txt"), "new");
  EXPECT_EQ(fs::status(path("old.txt")).permissions(), fs::perms::owner_all);
  EXPECT_EQ(count_files(), 2);
}

TEST_F(Files, AnUnwritablePathFailsAtOnce) {
  EXPECT_THROW(OutputFile{path("missing/a.txt")}, Error);
  EXPECT_THROW(OutputFile{folder_}, Error);
}

TEST_F(Files, NamesAndGroupsAreOneALine) {
  EXPECT_THAT(read_names(save("a.txt", "\xef\xbb\xbfx y\r\n#z \r\n\r\n")),
              ElementsAre("x y", "#z"));
  EXPECT_THAT(read_names(save("a.csv", "\"a, \"\"b\"\"\"\n5\" disk\n")),
              ElementsAre("a, \"b\"", "5\" disk"));
  EXPECT_THAT(read_groups(save("a.txt", "b\na\n\"b\"")), ElementsAre(0, 1, 0));
  EXPECT_THAT([&] { read_groups(save("a.txt", "b\n\nb")); },
              testing::ThrowsMessage<Error>(HasSubstr("a.txt:2: ")));
}

TEST_F(Files, AStopRequestEndsTheReading) {
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW(read_matrix(save("a.svm", "1 1:1\n"), {.stop = source.get_token()}), Interrupted);
}

TEST_F(Files, StoredZerosDoNotCountInASummary) {
  const MatrixSummary summary =
      summarize(read_matrix(save("a.svm", "0 1:1 2:0\n0 1:1\n0 2:0\n0\n0 2:1\n")));
  EXPECT_EQ(summary.nonzeros, 3);
  EXPECT_EQ(summary.empty_rows, 2);
  EXPECT_EQ(summary.repeated_rows, 2);
}

}  // namespace
}  // namespace nearkin
