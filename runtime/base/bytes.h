#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <concepts>
#include <cstddef>
#include <iterator>
#include <string_view>
#include <type_traits>
#include <utility>

namespace evco {

/// `char`, `unsigned char`, `char8_t` or `std::byte`, optionally const.
template <class T>
concept Byte = std::same_as<std::remove_const_t<T>, char> ||
               std::same_as<std::remove_const_t<T>, unsigned char> ||
               std::same_as<std::remove_const_t<T>, char8_t> ||
               std::same_as<std::remove_const_t<T>, std::byte>;

/// Contiguous bytes: a string of any kind, a BufferSlice, or a vector, array or span of bytes. A
/// `char*` or a char array counts up to its NUL.
template <class T>
concept Bytes = std::convertible_to<const T&, std::string_view> || requires(const T& bytes) {
  requires Byte<std::remove_pointer_t<decltype(std::data(bytes))>>;
  std::size(bytes);
};

/// A deduced argument that is a temporary and owns its bytes, such as the result of `std::format`.
/// An operation must keep those bytes, because it may be returned from a function.
template <class T>
concept TemporaryBytes =
    Bytes<T> && std::is_class_v<T> && !std::ranges::enable_borrowed_range<std::remove_const_t<T>>;

/// Returns `make_operation()`, an operation that views an argument of type `T` and copies it when
/// it is moved. If that argument is a temporary, the operation is moved once.
template <Bytes T, std::invocable MakeOperation>
auto keep_temporary_bytes(MakeOperation make_operation) {
  if constexpr (TemporaryBytes<T>) {
    auto operation = make_operation();
    return decltype(operation)(std::move(operation));
  } else {
    return make_operation();
  }
}

/// Returns a view of `bytes`.
template <Bytes T>
std::string_view to_string_view(const T& bytes) noexcept {
  if constexpr (std::convertible_to<const T&, std::string_view>) {
    return bytes;
  } else {
    return {reinterpret_cast<const char*>(std::data(bytes)), std::size(bytes)};
  }
}

}  // namespace evco
