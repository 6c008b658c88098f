#pragma once

#include <evco/runtime/base/no_destructor.h>

#include <concepts>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>

namespace evco {

/// Describes an error category:
///
///   struct ParserErrorTraits {
///     using Code = ParserErrc;  // An enum, or int.
///     static constexpr const char* kName = "parser";
///     static std::string get_message(Code code);
///     // Optional: the portable condition that `code` compares equal to.
///     static std::optional<std::errc> get_condition(Code code) noexcept;
///   };
template <class Traits>
concept ErrorCategoryTraits = requires(typename Traits::Code code) {
  { Traits::kName } -> std::convertible_to<const char*>;
  std::string(Traits::get_message(code));
};

namespace detail {

template <ErrorCategoryTraits Traits>
class ErrorCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return Traits::kName; }

  std::string message(int code) const override {
    return std::string(Traits::get_message(static_cast<Code>(code)));
  }

  std::error_condition default_error_condition(int code) const noexcept override {
    if constexpr (requires { Traits::get_condition(Code()); }) {
      const std::optional<std::errc> condition = Traits::get_condition(static_cast<Code>(code));
      if (condition) return *condition;
    }
    return {code, *this};
  }

 private:
  using Code = typename Traits::Code;
};

}  // namespace detail

/// Returns the one category object for `Traits`. It is never allocated or destroyed.
template <ErrorCategoryTraits Traits>
const std::error_category& get_error_category() noexcept {
  static const NoDestructor<detail::ErrorCategory<Traits>> kCategory;
  return kCategory.value;
}

}  // namespace evco
