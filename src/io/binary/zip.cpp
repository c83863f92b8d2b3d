#include "io/binary/zip.hpp"

#include <zip.h>
#include <zlib.h>

#include "io/fault.hpp"
#include "io/text/lines.hpp"

namespace nearkin::io {
namespace {

// Deflate cannot do better than this.
constexpr std::size_t kLargestRatio = 1032;
constexpr std::int64_t kMostMembers = 16;

Bytes read_member(zip_t* archive, const zip_stat_t& member, const std::stop_token& stop) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (!file) fail("cannot unpack {}: {}", quote(member.name), zip_strerror(archive));
  std::size_t size = 0;
  return collect(member.size, stop, [&](std::span<char> room) {
    const zip_int64_t count = zip_fread(file.get(), room.data(), room.size());
    if (count < 0) fail("{} is damaged: {}", quote(member.name), zip_file_strerror(file.get()));
    size += count;
    if (size > member.size) fail("{} is damaged: it is longer than it says", quote(member.name));
    return static_cast<std::size_t>(count);
  });
}

// The fields of a record, each as wide as its type.
template <class... Numbers>
std::string packed(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

}  // namespace

std::map<std::string, Bytes> unzip_arrays(const Bytes& bytes, const std::stop_token& stop) {
  zip_source_t* const source =
      zip_source_buffer_create(bytes.view.data(), bytes.view.size(), 0, nullptr);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) zip_source_free(source);
  const std::int64_t count = archive ? zip_get_num_entries(archive.get(), 0) : 0;
  if (count == 0) fail("this is not a whole .npz (zip) file; it may be cut short");
  std::map<std::string, Bytes> arrays;
  for (std::int64_t at = 0; at < count; ++at) {
    zip_stat_t member;
    if (zip_stat_index(archive.get(), at, 0, &member) != 0) {
      fail("the zip archive is damaged: {}", zip_strerror(archive.get()));
    }
    const std::string name = member.name;
    if (!name.ends_with(".npy")) {
      fail(
          "this zip archive holds {}, so it is no .npz file; unpack it, or export a spreadsheet "
          "as CSV",
          quote(name));
    }
    if (count > kMostMembers) fail("it holds more than {} arrays, not one matrix", kMostMembers);
    if (member.size / kLargestRatio > bytes.view.size()) {
      fail("{} promises {} bytes, more than the file can hold", quote(name), member.size);
    }
    arrays[name.substr(0, name.size() - 4)] = read_member(archive.get(), member, stop);
  }
  return arrays;
}

// libzip seeks back in what it writes, which a pipe cannot do, so the records are written here.
// They are those of PKWARE's APPNOTE, sections 4.3 and 4.5.3, with every size and offset in Zip64
// form.
void write_zip(OutputFile& file, std::span<const ZipMember> members) {
  using U16 = std::uint16_t;
  using U32 = std::uint32_t;
  using U64 = std::uint64_t;
  constexpr U16 kVersion = 45;
  constexpr U16 kFirstOfJanuary1980 = 0x21;
  constexpr U32 kInZip64 = UINT32_MAX;
  std::string directory;
  U64 offset = 0;
  for (const ZipMember& member : members) {
    uLong checksum = 0;
    for (const std::string_view part : {std::string_view(member.head), member.data}) {
      if (part.empty()) continue;  // For a null pointer, zlib starts again.
      checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
    }
    const U64 size = member.head.size() + member.data.size();
    // The version, flags, method, time, date, checksum, both sizes and the name's length.
    const std::string shared =
        packed(kVersion, U16{0}, U16{0}, U16{0}, kFirstOfJanuary1980, static_cast<U32>(checksum),
               kInZip64, kInZip64, static_cast<U16>(member.name.size()));
    const std::string header =
        "PK\3\4" + shared + packed(U16{20}) + member.name + packed(U16{1}, U16{16}, size, size);
    directory += "PK\1\2" + packed(kVersion) + shared +
                 packed(U16{28}, U16{0}, U16{0}, U16{0}, U32{0}, kInZip64) + member.name +
                 packed(U16{1}, U16{24}, size, size, offset);
    file.write(header + member.head);
    file.write(member.data);
    offset += header.size() + size;
  }
  const U64 count = members.size();
  const U64 length = directory.size();
  file.write(directory + "PK\6\6" +
             packed(U64{44}, kVersion, kVersion, U32{0}, U32{0}, count, count, length, offset) +
             "PK\6\7" + packed(U32{0}, offset + length, U32{1}) + "PK\5\6" +
             packed(U16{0}, U16{0}, static_cast<U16>(count), static_cast<U16>(count),
                    static_cast<U32>(length), static_cast<U32>(std::min<U64>(offset, kInZip64)),
                    U16{0}));
}

}  // namespace nearkin::io
