// Each library decodes one stream. The loop around them is shared, so that in every format streams
// may follow each other, as from bgzip or pbzip2, and anything else after a stream is damage.

#include "io/compression.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "io/fault.hpp"

namespace nearkin::io {
namespace {

using namespace std::string_view_literals;

// These formats can hold gigabytes in a hundred bytes.
constexpr std::size_t kAlwaysUnpackedBytes = std::size_t{128} << 20;
constexpr std::size_t kLargestRatio = 10'000;

enum class Step : std::uint8_t { goes_on, ended, failed };

// Decodes from the front of `in` to the front of `out`, and removes what it used of each.
using Decoder = std::function<Step(std::string_view& in, std::span<char>& out)>;

// zlib, libbz2 and liblzma name the fields of their streams alike.
template <class Stream, class Start, class End, class Run>
Decoder decoder_of(Start start, End end, Run run, int goes_on, int ended) {
  const std::shared_ptr<Stream> stream(new Stream{}, [end](Stream* old) {
    end(old);
    delete old;
  });
  if (start(stream.get()) != goes_on) throw std::bad_alloc();
  return [=](std::string_view& in, std::span<char>& out) {
    const auto offered = static_cast<unsigned>(std::min<std::size_t>(in.size(), 1 << 30));
    stream->next_in = reinterpret_cast<decltype(stream->next_in)>(const_cast<char*>(in.data()));
    stream->avail_in = offered;
    stream->next_out = reinterpret_cast<decltype(stream->next_out)>(out.data());
    stream->avail_out = static_cast<unsigned>(out.size());
    const int status = run(stream.get());
    in.remove_prefix(offered - stream->avail_in);
    out = out.last(stream->avail_out);
    if (status == ended) return Step::ended;
    return status == goes_on ? Step::goes_on : Step::failed;
  };
}

Decoder gzip_decoder() {
  return decoder_of<z_stream>([](z_stream* s) { return inflateInit2(s, MAX_WBITS + 16); },
                              inflateEnd, [](z_stream* s) { return inflate(s, Z_NO_FLUSH); }, Z_OK,
                              Z_STREAM_END);
}

Decoder bzip2_decoder() {
  return decoder_of<bz_stream>([](bz_stream* s) { return BZ2_bzDecompressInit(s, 0, 0); },
                               BZ2_bzDecompressEnd, BZ2_bzDecompress, BZ_OK, BZ_STREAM_END);
}

Decoder xz_decoder() {
  // Above the largest dictionary that xz can write, which is 1.5 GiB.
  constexpr std::uint64_t kMostBytes = std::uint64_t{1600} << 20;
  return decoder_of<lzma_stream>(
      [](lzma_stream* s) -> int { return lzma_stream_decoder(s, kMostBytes, 0); }, lzma_end,
      [](lzma_stream* s) { return lzma_code(s, LZMA_RUN); }, LZMA_OK, LZMA_STREAM_END);
}

Decoder zstd_decoder() {
  const std::shared_ptr<ZSTD_DStream> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  if (!stream) throw std::bad_alloc();
  return [=](std::string_view& in, std::span<char>& out) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream.get(), &to, &from);
    if (ZSTD_isError(status) != 0) {
      fail("the zstd data is damaged, or has to be unpacked first: {}", ZSTD_getErrorName(status));
    }
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    return status == 0 ? Step::ended : Step::goes_on;
  };
}

struct Compression {
  std::string_view signature;
  const char* name;
  Decoder (*start)();
};

// pzstd starts with a frame that is to be skipped.
constexpr std::array<Compression, 5> kCompressions{{{"\x1f\x8b\x08", "gzip", gzip_decoder},
                                                    {"BZh", "bzip2", bzip2_decoder},
                                                    {"\375\067zXZ\0"sv, "xz", xz_decoder},
                                                    {"\x28\xb5\x2f\xfd", "zstd", zstd_decoder},
                                                    {"\x50\x2a\x4d\x18", "zstd", zstd_decoder}}};

const Compression* compression_of(std::string_view content) {
  const auto* const found = std::ranges::find_if(
      kCompressions, [&](const Compression& kind) { return content.starts_with(kind.signature); });
  return found != kCompressions.end() ? found : nullptr;
}

}  // namespace

bool is_compressed(std::string_view content) { return compression_of(content) != nullptr; }

Bytes decompress(Bytes bytes, const std::stop_token& stop) {
  std::string_view in = bytes.view;
  const Compression* const kind = compression_of(in);
  if (kind == nullptr) return bytes;
  const std::size_t limit = kAlwaysUnpackedBytes + kLargestRatio * in.size();
  std::size_t size = 0;
  Decoder decoder;
  return collect(0, stop, [&](const std::span<char> room) {
    std::span<char> out = room;
    while (!out.empty()) {
      if (!decoder) {
        in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));  // Padding.
        if (in.empty()) break;
        decoder = kind->start();
      }
      const std::size_t before = in.size() + out.size();
      const Step step = decoder(in, out);
      if (step == Step::ended) {
        decoder = nullptr;
      } else if (step == Step::failed || in.size() + out.size() == before) {
        fail("the {} data is damaged{}", kind->name, in.empty() ? " or cut short" : "");
      }
    }
    size += room.size() - out.size();
    if (size > limit) {
      fail("it unpacks to over {} times its size, which is the limit; unpack it first",
           kLargestRatio);
    }
    return room.size() - out.size();
  });
}

}  // namespace nearkin::io
