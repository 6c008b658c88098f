// `write_file` writes and syncs a temporary file in the target's directory, renames it over the
// target, and syncs the directory. Where the file system supports O_TMPFILE, the temporary file has
// no name until it is complete, so a process that is killed while writing leaves nothing behind.

#include <evco/runtime/os/detail/file_system_calls.h>
#include <evco/runtime/os/filesystem.h>
#include <evco/runtime/pool/blocking.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <format>
#include <optional>
#include <random>
#include <string_view>
#include <utility>

namespace evco {
namespace {

class FileReplacement {
 public:
  explicit FileReplacement(const std::filesystem::path& path) : operation_{"write_file", path} {}
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;
  ~FileReplacement() {
    if (!temporary_name_.empty()) unlinkat(directory_.get(), temporary_name_.c_str(), 0);
  }

  void run(std::string_view bytes, std::filesystem::perms permissions) {
    operation_.validate_path();
    find_target();
    directory_ = detail::open_parent_directory(target_);
    if (!directory_) operation_.throw_last_error("cannot open its directory");

    // The new contents are private until they have the old file's permissions.
    create_temporary_file(old_status_ ? S_IRUSR | S_IWUSR
                                      : static_cast<mode_t>(permissions) & ALLPERMS);
    check(detail::write_all(file_.get(), 0, bytes));
    if (old_status_) copy_attributes(*old_status_);
    if (detail::retry_on_eintr([&] { return fsync(file_.get()); }) != 0) {
      operation_.throw_last_error();
    }
    if (temporary_name_.empty()) link_temporary_file();
    check(detail::close_checked(std::move(file_)));

    if (renameat(directory_.get(), temporary_name_.c_str(), directory_.get(),
                 target_.filename().c_str()) != 0) {
      operation_.throw_last_error("cannot replace it");
    }
    temporary_name_.clear();
    check(detail::sync_directory(directory_.get()), "replaced it, but cannot sync its directory");
  }

 private:
  static constexpr const char* kAclAttribute = "system.posix_acl_access";

  void check(std::error_code error, std::string_view details = {}) const {
    if (error) operation_.throw_error(error, details);
  }

  /// Follows symbolic links, including one whose target does not exist yet.
  void find_target() {
    // Unlike readlink, stat applies the kernel's limits on following links: their depth, and
    // fs.protected_symlinks.
    if (struct stat status{}; stat(operation_.path.c_str(), &status) == 0) {
      if (S_ISDIR(status.st_mode)) operation_.throw_error(std::errc::is_a_directory);
      if (!S_ISREG(status.st_mode)) {
        operation_.throw_error(std::errc::invalid_argument, "not a regular file");
      }
      old_status_ = status;
    } else if (errno != ENOENT || !operation_.path.has_filename()) {
      operation_.throw_last_error();
    }
    constexpr int kMaxLinkCount = 40;
    target_ = operation_.path;
    for (int link_count = 0; link_count <= kMaxLinkCount; ++link_count) {
      std::error_code error;
      const std::filesystem::path link = std::filesystem::read_symlink(target_, error);
      // A link in /proc can lead to a memfd or a deleted file, and its text is then not a path.
      if (error == std::errc::no_such_file_or_directory && link_count > 0 && old_status_ &&
          old_status_->st_nlink == 0) {
        operation_.throw_error(error, "the file has no directory entry to replace");
      }
      if (error) return;
      target_ = target_.parent_path() / link;
    }
    operation_.throw_error(std::errc::too_many_symbolic_link_levels);
  }

  static std::string make_temporary_name() {
    std::random_device random;
    return std::format(".evco-{:08x}{:08x}.tmp", random(), random());
  }

  std::string get_descriptor_path() const {
    return std::format("/proc/thread-self/fd/{}", file_.get());
  }

  void create_temporary_file(mode_t mode) {
    file_ = Descriptor(openat(directory_.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (file_ && access(get_descriptor_path().c_str(), F_OK) == 0) return;
    std::string name = make_temporary_name();
    const int descriptor = detail::retry_on_eintr([&] {
      return openat(directory_.get(), name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    });
    if (descriptor < 0) operation_.throw_last_error("cannot create a file in its directory");
    file_ = Descriptor(descriptor);
    temporary_name_ = std::move(name);
  }

  void link_temporary_file() {
    std::string name = make_temporary_name();
    if (linkat(AT_FDCWD, get_descriptor_path().c_str(), directory_.get(), name.c_str(),
               AT_SYMLINK_FOLLOW) != 0) {
      operation_.throw_last_error("cannot create a file in its directory");
    }
    temporary_name_ = std::move(name);
  }

  void copy_attributes(const struct stat& status) const {
    // The set-ID bits must not come to refer to another user or group.
    mode_t mode = status.st_mode & ALLPERMS;
    if (fchown(file_.get(), static_cast<uid_t>(-1), status.st_gid) != 0) mode &= ~S_ISGID;
    if (fchown(file_.get(), status.st_uid, static_cast<gid_t>(-1)) != 0) mode &= ~S_ISUID;

    copy_extended_attributes();

    // With an ACL, the mode's group bits are its mask, so the mode alone would grant more.
    std::string acl(XATTR_SIZE_MAX, '\0');
    const ssize_t size = getxattr(target_.c_str(), kAclAttribute, acl.data(), acl.size());
    if (size <= 0) {
      fremovexattr(file_.get(), kAclAttribute);  // Inherited from the directory's default ACL.
    } else if (fsetxattr(file_.get(), kAclAttribute, acl.data(), static_cast<std::size_t>(size),
                         0) != 0) {
      operation_.throw_last_error("cannot keep its access control list");
    }
    if (fchmod(file_.get(), mode) != 0) operation_.throw_last_error("cannot keep its mode");
  }

  /// Omits the ACL, which can remove the write permission that this needs, and the attributes that
  /// vouch for the old contents.
  void copy_extended_attributes() const {
    std::string names(XATTR_LIST_MAX, '\0');
    const ssize_t list_size = listxattr(target_.c_str(), names.data(), names.size());
    if (list_size <= 0) return;
    std::string value(XATTR_SIZE_MAX, '\0');
    for (ssize_t offset = 0; offset < list_size;) {
      const char* const name = names.data() + offset;
      const std::string_view text = name;
      offset += std::ssize(text) + 1;
      if (text == kAclAttribute || text == "security.capability" || text == "security.ima" ||
          text == "security.evm") {
        continue;
      }
      const ssize_t size = getxattr(target_.c_str(), name, value.data(), value.size());
      if (size >= 0 &&
          fsetxattr(file_.get(), name, value.data(), static_cast<std::size_t>(size), 0) == 0) {
        continue;
      }
      if (errno != EPERM && errno != EACCES && errno != ENOTSUP && errno != ENODATA) {
        operation_.throw_last_error("cannot keep its extended attributes");
      }
    }
  }

  detail::FileOperation operation_;
  std::filesystem::path target_;
  std::optional<struct stat> old_status_;
  Descriptor directory_;
  Descriptor file_;
  std::string temporary_name_;  // Not empty while the directory has this entry.
};

}  // namespace

Task<> write_file(std::filesystem::path path, std::string bytes, WriteFileOptions options) {
  co_await run_blocking([&] { FileReplacement(path).run(bytes, options.permissions); });
}

}  // namespace evco
