#include "io/foreign.hpp"

#include <algorithm>

#include "io/text/lines.hpp"
#include "io/text/tokenizer.hpp"

namespace nearkin::io {
namespace {

bool is_tar(std::string_view content) {
  constexpr std::size_t kMagicAt = 257;
  return content.size() > kMagicAt && content[kMagicAt - 1] == '\0' &&
         content.substr(kMagicAt).starts_with("ustar");
}

// The size line is text, and the vectors after it hold control characters.
bool is_binary_word2vec(std::string_view content) {
  content = content.substr(0, 4096);
  Tokenizer words(take_line(content));
  return to_integer(words.word()) && to_integer(words.word()) && !words.skip_blanks() &&
         std::ranges::any_of(content, [](unsigned char c) { return c < '\t'; });
}

bool is_arff(std::string_view content) {
  Tokenizer line(content.substr(0, std::size_t{1} << 16));
  while (!line.at_end() && (!line.skip_blanks() || line.at('%'))) line.next_line();
  return line.at('@') && lowercase(line.word()) == "@relation";
}

}  // namespace

const char* advice_on_foreign(std::string_view content, const ReadOptions& options) {
  if (content.starts_with("version https://git-lfs")) {
    return "this is a Git LFS pointer, not the file that it stands for; get that with git lfs pull";
  }
  if (is_tar(content)) return "this is a tar archive; unpack it first";
  if (is_binary_word2vec(content)) {
    return "this is binary word2vec, which nearkin does not read; in Python, gensim.models."
           "KeyedVectors.load_word2vec_format(path, binary=True).vectors is its matrix";
  }
  // With its declarations left out, the rest is delimited text.
  if (options.skip_rows.empty() && is_arff(content)) {
    return "this is ARFF, which nearkin does not read; save the lines below @data as a CSV file";
  }
  return nullptr;
}

}  // namespace nearkin::io
