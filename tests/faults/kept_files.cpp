#include "tests/faults/kept_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "engine/base/files.h"

namespace stoker {
namespace {

namespace fs = std::filesystem;

std::optional<Entry> entry_at(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  if (fs::is_directory(path)) return Entry{path.filename(), Entry::Kind::folder};
  return Entry{path.filename(), Entry::Kind::file, fs::file_size(path)};
}

class KeptFiles final : public Storage {
 public:
  KeptFiles(Loop& loop, Meter& meter, const std::function<void()>& before_each)
      : loop_(loop), meter_(meter), before_each_(before_each) {}

  Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec&) override {
    co_await step();
    co_return std::make_unique<KeptFile>(*this, std::string(path));
  }

  /// In two steps, so that a failure can leave half a file.
  Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) override {
    Meter::Operation operation(meter_, Meter::Kind::transfer, path);
    co_await step();
    if (!spec.replace && fs::exists(path)) throw Failure(std::string(path) + " exists already.");
    std::string bytes(content.size(), '\0');
    content.fill(0, std::as_writable_bytes(std::span(bytes)));
    std::ofstream file{fs::path(path)};
    file << std::string_view(bytes).substr(0, bytes.size() / 2) << std::flush;
    co_await step();
    file << std::string_view(bytes).substr(bytes.size() / 2) << std::flush;
    if (!file) throw Failure(std::string(path) + " cannot be written.");
    operation.wrote(bytes.size());
    co_return WriteOutcome{.finished = true, .bytes = bytes.size()};
  }

  Task<void> publish(std::string_view path, std::string_view text) override {
    co_await step();
    write_file(std::string(path), text);
  }

  Task<std::optional<Entry>> stat(std::string_view path) override {
    co_await step();
    co_return entry_at(path);
  }

  Task<void> list(std::string_view folder, const std::function<bool(const Entry&)>& visit) override {
    co_await step();
    for (const std::string& name : list_folder(std::string(folder))) {
      if (!visit(entry_at(join_path(folder, name)).value_or(Entry()))) break;
    }
  }

  Task<bool> remove(std::string_view path) override {
    co_await step();
    co_return fs::remove(path);
  }

  Task<void> make_folder(std::string_view path) override {
    co_await step();
    fs::create_directories(path);
  }

  Task<void> remove_folder(std::string_view path) override {
    co_await step();
    rmdir(std::string(path).c_str());
  }

  Task<void> sync_folder(std::string_view) override { return step(); }

 private:
  class KeptFile final : public File {
   public:
    KeptFile(KeptFiles& store, std::string path)
        : store_(store), path_(std::move(path)), bytes_(read_file(path_)) {}

    Task<uint64_t> size() override {
      co_await store_.step();
      co_return bytes_.size();
    }

    Task<uint64_t> read(const ReadSpec& spec) override {
      co_await store_.step();
      const std::span<const std::byte> bytes = take(spec.offset, spec.length);
      if (spec.sink != nullptr) spec.sink->take(spec.offset, bytes);
      co_return bytes.size();
    }

    Task<void> read_batch(std::span<const Extent> extents) override {
      co_await store_.step();
      for (const Extent& extent : extents)
        std::ranges::copy(take(extent.offset, extent.into.size()), extent.into.begin());
    }

    Task<void> close() override { return store_.step(); }

   private:
    std::span<const std::byte> take(uint64_t offset, uint64_t length) const {
      if (length == kToEnd) length = bytes_.size() - offset;
      if (offset + length > bytes_.size()) throw Failure(path_ + " is too short.");
      Meter::Operation(store_.meter_, Meter::Kind::transfer, path_).read(length);
      return std::as_bytes(std::span(bytes_)).subspan(offset, length);
    }

    KeptFiles& store_;
    std::string path_;
    std::string bytes_;
  };

  Task<void> step() {
    loop_.throw_if_cancelled();
    before_each_();
    co_await loop_.sleep_for(std::chrono::milliseconds(1));
  }

  Loop& loop_;
  Meter& meter_;
  const std::function<void()>& before_each_;
};

class KeptFilesBackend final : public Backend {
 public:
  explicit KeptFilesBackend(std::function<void()> before_each) : before_each_(std::move(before_each)) {}
  std::string driver() const override { return "kept files"; }
  std::unique_ptr<Poller> make_poller() override { return make_virtual_poller(); }
  std::unique_ptr<Storage> make_storage(Loop& loop, Meter& meter) override {
    return std::make_unique<KeptFiles>(loop, meter, before_each_);
  }

 private:
  std::function<void()> before_each_;
};

}  // namespace

std::unique_ptr<Backend> make_kept_files_backend(std::function<void()> before_each) {
  return std::make_unique<KeptFilesBackend>(std::move(before_each));
}

}  // namespace stoker
