#pragma once

#include <evco/net/tls/errors.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace evco::detail {

/// One `-----BEGIN label-----` section of PEM text.
struct PemBlock {
  std::string label;
  /// The section in the strict form of RFC 7468, for OpenSSL's decoders.
  std::string text;
  std::size_t line_number = 0;
};

/// PEM text, split into blocks. OpenSSL's reader skips a block whose boundary line it does not
/// recognize, which silently drops a certificate. This class returns every block or throws.
///
/// Whitespace and UTF-8 byte order marks are ignored. So are text between blocks and lines that
/// start with `#`.
class PemDocument {
 public:
  /// Both throw std::system_error(`error_code`) if the input is unreadable or malformed.
  static PemDocument read_file(const std::string& path, tls::Errc error_code);
  static PemDocument parse_text(std::string_view text, std::string option_name,
                                tls::Errc error_code);

  const std::vector<PemBlock>& get_blocks() const noexcept { return blocks_; }

  /// Returns the quoted path or the option name.
  const std::string& get_name() const noexcept { return name_; }

  /// Throws std::system_error(`code`) with the document's name and `cause`.
  [[noreturn]] void throw_error(tls::Errc code, std::string_view cause) const;

  /// Throws an error stating that no block is a `description`, with the labels that are present.
  [[noreturn]] void throw_missing_block(tls::Errc code, std::string_view description) const;

 private:
  explicit PemDocument(std::string name) noexcept : name_(std::move(name)) {}

  void split_blocks(std::string_view text, tls::Errc error_code);

  std::string name_;
  std::vector<PemBlock> blocks_;
};

}  // namespace evco::detail
