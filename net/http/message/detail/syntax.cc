#include <evco/net/http/message/detail/syntax.h>

#include <bit>
#include <format>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace evco::http::detail {

std::size_t find_control(std::string_view text, std::size_t offset) noexcept {
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics): the loop below is the portable version.
  for (; offset + sizeof(__m128i) <= text.size(); offset += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + offset));
    const __m128i below_space = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
    const __m128i controls =
        _mm_or_si128(_mm_andnot_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\t')), below_space),
                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x7f)));
    const auto mask = static_cast<unsigned>(_mm_movemask_epi8(controls));
    if (mask != 0) return offset + static_cast<std::size_t>(std::countr_zero(mask));
  }
  // NOLINTEND(portability-simd-intrinsics)
#endif
  while (offset < text.size() && !is_control(text[offset])) ++offset;
  return offset;
}

std::string quote_text(std::string_view text) {
  constexpr std::size_t kMaxQuotedBytes = 100;
  return std::format("{:?}{}", text.substr(0, kMaxQuotedBytes),
                     text.size() > kMaxQuotedBytes ? "..." : "");
}

}  // namespace evco::http::detail
