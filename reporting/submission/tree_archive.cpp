#include "reporting/submission/tree_archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <ctime>
#include <filesystem>
#include <map>
#include <memory>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/record/promise_check.h"
#include "reporting/catalog/provenance.h"
#include "reporting/submission/shareable_runs.h"

namespace stoker {
namespace {

/// Compresses in memory, so that write_file() can put the whole in place at once.
class TarGzip {
 public:
  TarGzip() {
    check(archive_write_set_format_pax_restricted(writer_.get()));
    check(archive_write_add_filter_gzip(writer_.get()));
    check(archive_write_set_bytes_in_last_block(writer_.get(), 1));
    check(archive_write_open(writer_.get(), &bytes_, nullptr, append, nullptr));
  }
  TarGzip(const TarGzip&) = delete;

  void add(const std::string& name, const std::string& text) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_perm(entry.get(), 0644);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    archive_entry_set_size(entry.get(), std::ssize(text));
    check(archive_write_header(writer_.get(), entry.get()));
    check(archive_write_data(writer_.get(), text.data(), text.size()));
  }

  const std::string& finish() {
    check(archive_write_close(writer_.get()));
    return bytes_;
  }

 private:
  static la_ssize_t append(archive*, void* bytes, const void* data, size_t size) {
    static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  }

  void check(la_ssize_t status) const {
    if (status >= ARCHIVE_WARN) return;
    const char* reason = archive_error_string(writer_.get());
    throw Failure(
        fmt::format("cannot pack the results: {}.", reason != nullptr ? reason : "libarchive failed"));
  }

  std::string bytes_;
  std::unique_ptr<archive, decltype(&archive_write_free)> writer_{archive_write_new(), archive_write_free};
};

/// A line as sha256sum writes it.
std::string checksum_line(const std::string& bytes, const std::string& name) {
  return fmt::format("{}  {}\n", sha256_hex(bytes), name);
}

}  // namespace

void archive_tree(const std::string& organization_folder, const std::string& archive_path) {
  const std::string organization = file_name(organization_folder);
  const std::string division = file_name(parent_path(organization_folder));
  const std::map<std::string, std::string> rewritten = files_without_commands(organization_folder);
  TarGzip tar;
  std::string checksums;
  for (const std::string& file : list_files_below(organization_folder)) {
    const std::string path = join_path(organization_folder, file);

    if (is_hidden_path(file) || !std::filesystem::is_regular_file(std::filesystem::symlink_status(path)))
      continue;
    if (is_promise_file(parent_path(parent_path(path)),
                        join_path(file_name(parent_path(path)), file_name(path))))
      continue;  // It is of use only beside the data.
    const std::string name = fmt::format("{}/{}/{}", division, organization, file);
    const std::string text = rewritten.contains(path) ? rewritten.at(path) : read_file(path);
    checksums += checksum_line(text, name);
    tar.add(join_path(organization, name), text);
  }
  tar.add(join_path(organization, "SHA256SUMS"), checksums);

  const std::string& bytes = tar.finish();
  make_folders(parent_path(archive_path));
  write_file(archive_path, bytes);
  write_file(archive_path + ".sha256", checksum_line(bytes, file_name(archive_path)));
}

}  // namespace stoker
