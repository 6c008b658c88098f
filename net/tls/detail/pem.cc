#include <evco/net/tls/detail/openssl.h>
#include <evco/net/tls/detail/pem.h>
#include <evco/runtime/base/descriptor.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <expected>
#include <format>
#include <iterator>
#include <optional>
#include <system_error>

namespace evco::detail {
namespace {

constexpr std::size_t kMaxPemFileBytes = std::size_t{64} << 20;
constexpr std::string_view kPemDashes = "-----";
constexpr std::string_view kPemBegin = "-----BEGIN ";
constexpr std::string_view kPemEnd = "-----END ";

/// Returns the name of the encoding if `text` is not ASCII-compatible text.
std::optional<std::string_view> identify_binary_format(std::string_view text) {
  using namespace std::string_view_literals;
  if (text.contains("-\0-\0-\0"sv) || text.contains("-\0\0\0-\0\0\0"sv)) {
    return "UTF-16 or UTF-32 text; save it as UTF-8";
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  const auto size = static_cast<long>(text.size());
  if (const auto* cursor = bytes; Owned<PKCS12, PKCS12_free>(d2i_PKCS12(nullptr, &cursor, size))) {
    return "PKCS#12; convert it with `openssl pkcs12`";
  }
  const Owned<ASN1_TYPE, ASN1_TYPE_free> value(d2i_ASN1_TYPE(nullptr, &bytes, size));
  ERR_clear_error();
  if (value && ASN1_TYPE_get(value.get()) == V_ASN1_SEQUENCE && text.contains('\x02')) {
    return "DER; convert it with `openssl x509`, `pkey` or `crl` and `-inform DER`";
  }
  if (text.contains('\0')) return "binary data";
  return std::nullopt;
}

/// Removes leading whitespace, no-break spaces and byte order marks.
std::string_view skip_pem_padding(std::string_view text) {
  constexpr std::array<std::string_view, 6> kPadding = {" ",  "\t",       "\v",
                                                        "\f", "\xC2\xA0", "\xEF\xBB\xBF"};
  for (;;) {
    const auto* const match = std::ranges::find_if(
        kPadding, [text](std::string_view padding) { return text.starts_with(padding); });
    if (match == kPadding.end()) return text;
    text.remove_prefix(match->size());
  }
}

/// Removes the first line from `text` and returns it. A line ends with LF, CR LF or CR.
std::string_view take_pem_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

/// Whether `line`, which is outside of any block, is a damaged or misplaced boundary.
bool resembles_pem_boundary(std::string_view line) {
  const bool has_keyword = line.contains("BEGIN") || line.contains("END");
  return has_keyword && (line.contains(kPemDashes) || line.contains("CERTIFICATE") ||
                         line.contains("PRIVATE KEY") || line.contains("X509 CRL"));
}

/// A line-by-line parser. Errors are descriptions of the current line.
class PemParser {
 public:
  using Status = std::expected<void, std::string>;

  explicit PemParser(std::vector<PemBlock>& blocks) noexcept : blocks_(blocks) {}

  /// A line may hold several boundaries, as after concatenating files that lack a final newline.
  Status parse_line(std::string_view line, std::size_t line_number) {
    for (line = skip_pem_padding(line); !line.empty(); line = skip_pem_padding(line)) {
      const Status status = open_block_ ? parse_body(line) : parse_outside_block(line, line_number);
      if (!status) return status;
    }
    return {};
  }

  Status finish() const {
    if (!open_block_) return {};
    return std::unexpected(std::format("the {} block at line {} has no END line",
                                       open_block_->label, open_block_->line_number));
  }

 private:
  Status parse_outside_block(std::string_view& line, std::size_t line_number) {
    if (line.starts_with(kPemBegin)) {
      const std::size_t label_end = line.find(kPemDashes, kPemBegin.size());
      if (label_end == std::string_view::npos) return std::unexpected("malformed BEGIN line");
      open_block_ = {.label = std::string(line.substr(0, label_end).substr(kPemBegin.size())),
                     .text = {},
                     .line_number = line_number};
      line.remove_prefix(label_end + kPemDashes.size());
      is_commented_out_ = false;
      return {};
    }
    const std::string_view text = std::exchange(line, {});
    if (text.starts_with('#')) {
      if (text.contains(kPemBegin)) is_commented_out_ = true;
      if (text.contains(kPemEnd)) is_commented_out_ = false;
    } else if (text.starts_with(kPemEnd) && !text.contains(kPemBegin)) {
      if (!std::exchange(is_commented_out_, false)) {
        return std::unexpected("END line without a BEGIN line");
      }
    } else if (resembles_pem_boundary(text)) {
      return std::unexpected(
          "malformed boundary; expected \"-----BEGIN label-----\" at the start of the line");
    }
    return {};
  }

  Status parse_body(std::string_view& line) {
    if (line.starts_with(kPemDashes)) return close_block(line);
    if (line.starts_with("Proc-Type:") || line.starts_with("DEK-Info:")) {  // An encrypted key.
      headers_.append(std::exchange(line, {})).push_back('\n');
      return {};
    }
    if (line.starts_with("\\n") || line.starts_with("\\r")) {
      return std::unexpected("line breaks are escaped as \\n; replace them with real line breaks");
    }
    const auto is_base64 = [](char byte) {
      return (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z') ||
             (byte >= '0' && byte <= '9') || byte == '+' || byte == '/' || byte == '=';
    };
    const std::string_view digits(line.begin(), std::ranges::find_if_not(line, is_base64));
    if (digits.empty()) {
      return std::unexpected(std::format("byte {:#04x} in the {} block is not base64",
                                         static_cast<unsigned char>(line[0]), open_block_->label));
    }
    base64_ += digits;
    line.remove_prefix(digits.size());
    return {};
  }

  Status close_block(std::string_view& line) {
    constexpr std::size_t kLineLength = 64;
    PemBlock& block = *open_block_;
    const std::string boundary = std::format("{}{}{}", kPemEnd, block.label, kPemDashes);
    if (!line.starts_with(boundary)) return finish();
    line.remove_prefix(boundary.size());
    block.text = std::format("{}{}{}\n{}{}", kPemBegin, block.label, kPemDashes, headers_,
                             headers_.empty() ? "" : "\n");
    for (std::size_t offset = 0; offset < base64_.size(); offset += kLineLength) {
      block.text.append(base64_, offset, kLineLength).push_back('\n');
    }
    block.text.append(boundary).push_back('\n');
    blocks_.push_back(std::move(block));
    open_block_.reset();
    headers_.clear();
    base64_.clear();
    return {};
  }

  std::vector<PemBlock>& blocks_;
  std::optional<PemBlock> open_block_;
  std::string headers_;
  std::string base64_;
  bool is_commented_out_ = false;  // A comment has a BEGIN line, whose END line may follow.
};

}  // namespace

PemDocument PemDocument::read_file(const std::string& path, tls::Errc error_code) {
  PemDocument document(std::format("\"{}\"", path));
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) document.throw_error(error_code, std::system_category().message(errno));
  std::string text;
  std::array<char, 16384> chunk{};
  while (const ssize_t count = read(file.get(), chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) document.throw_error(error_code, std::system_category().message(errno));
    text.append(chunk.data(), count);
    if (text.size() > kMaxPemFileBytes) {
      document.throw_error(error_code, std::format("size exceeds {} bytes", kMaxPemFileBytes));
    }
  }
  document.split_blocks(text, error_code);
  return document;
}

PemDocument PemDocument::parse_text(std::string_view text, std::string option_name,
                                    tls::Errc error_code) {
  PemDocument document(std::move(option_name));
  document.split_blocks(text, error_code);
  return document;
}

void PemDocument::split_blocks(std::string_view text, tls::Errc error_code) {
  // Text that was embedded as a C array may include its terminator.
  if (text.ends_with('\0') && text.find('\0') == text.size() - 1 && text.contains(kPemBegin)) {
    text.remove_suffix(1);
  }
  if (const auto format = identify_binary_format(text)) {
    throw_error(error_code, std::format("expected PEM, found {}", *format));
  }
  PemParser parser(blocks_);
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    if (const auto status = parser.parse_line(take_pem_line(text), line_number); !status) {
      throw_error(error_code, std::format("line {}: {}", line_number, status.error()));
    }
  }
  if (const auto status = parser.finish(); !status) throw_error(error_code, status.error());
}

void PemDocument::throw_error(tls::Errc code, std::string_view cause) const {
  ERR_clear_error();
  throw std::system_error(code, std::format("load {}: {}", name_, cause));
}

void PemDocument::throw_missing_block(tls::Errc code, std::string_view description) const {
  std::string labels;
  for (const PemBlock& block : blocks_) {
    std::format_to(std::back_inserter(labels), "{}{}", labels.empty() ? "" : ", ", block.label);
  }
  throw_error(code, std::format("expected a PEM {}, found {}", description,
                                labels.empty() ? "no BEGIN line" : labels));
}

}  // namespace evco::detail
