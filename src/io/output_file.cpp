// The bytes go to a hidden file beside the target, which a rename then puts in its place.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <random>
#include <system_error>

#include "io/links.hpp"
#include "nearkin/io.hpp"

namespace nearkin {

namespace fs = std::filesystem;

struct OutputFile::State {
  fs::path path;
  // The file behind any symbolic links, and its stand-in. Both are empty when writing directly.
  fs::path target;
  fs::path temporary;
  std::optional<mode_t> older_mode;
  int descriptor = -1;
  bool is_closed = false;
  // Guards what `discard` may race with: whether the temporary file exists, or ever will.
  std::mutex mutex;
  bool has_temporary = false;
  bool is_discarded = false;

  [[noreturn]] void fail(int code) const {
    throw Error(fmt::format("{}: cannot write: {}", path == "-" ? "standard output" : path.string(),
                            std::generic_category().message(code)));
  }

  void check(int status) const {
    if (status < 0) fail(errno);
  }

  void open() {
    if (is_closed) fail(EBADF);
    if (descriptor >= 0) return;
    if (temporary.empty()) {
      descriptor = path == "-" || path == "/dev/stdout"
                       ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                       : ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
      check(descriptor);
      return;
    }
    const std::lock_guard lock(mutex);
    if (is_discarded) throw Interrupted();
    descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check(descriptor);
    has_temporary = true;
    if (older_mode) fchmod(descriptor, *older_mode);  // Some file systems have no modes to keep.
  }

  void remove_temporary() {
    if (std::exchange(has_temporary, false)) unlink(temporary.c_str());
  }
};

OutputFile::OutputFile(const fs::path& path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = path;
  if (path == "-" || path == "/dev/stdout") {
    // If it is closed, the next file that is opened would take its place.
    const int flags = fcntl(STDOUT_FILENO, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) state.fail(EBADF);
    return;
  }
  if (struct stat status{}; stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) state.fail(EISDIR);
    state.check(access(path.c_str(), W_OK));
    if (!S_ISREG(status.st_mode)) return;
    state.older_mode = status.st_mode & 0777;
  } else if (errno != ENOENT || !path.has_filename()) {
    state.fail(errno);
  }
  state.target = io::behind_links(path);
  std::random_device random;
  state.temporary =
      state.target.parent_path() / fmt::format(".nearkin-{:x}{:x}", random(), random());
  // Only a trial: a job that is killed before it writes should leave nothing behind.
  state.open();
  ::close(std::exchange(state.descriptor, -1));
  state.remove_temporary();
}

OutputFile::~OutputFile() {
  discard();
  if (state_->descriptor >= 0) ::close(state_->descriptor);
}

const fs::path& OutputFile::path() const { return state_->path; }

void OutputFile::write(std::string_view bytes) {
  state_->open();
  while (!bytes.empty()) {
    const ssize_t count = ::write(state_->descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (const int code = errno; code != EINTR) {
      discard();
      state_->fail(code);
    }
  }
}

void OutputFile::close() {
  if (state_->is_closed) return;
  state_->open();
  state_->is_closed = true;
  if (::close(std::exchange(state_->descriptor, -1)) == 0) return;
  const int code = errno;
  discard();
  state_->fail(code);
}

void OutputFile::commit() {
  close();
  const std::lock_guard lock(state_->mutex);
  if (state_->is_discarded) state_->fail(ECANCELED);
  if (!state_->has_temporary) return;
  state_->check(rename(state_->temporary.c_str(), state_->target.c_str()));
  state_->has_temporary = false;
}

void OutputFile::discard() noexcept {
  const std::lock_guard lock(state_->mutex);
  state_->is_discarded = true;
  state_->remove_temporary();
}

}  // namespace nearkin
