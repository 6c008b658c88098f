#pragma once

#include <evco/runtime/block_pool.h>

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace evco::detail {

/// One channel value on the heap.
template <std::move_constructible T>
struct ValueNode : PoolAllocated {
  std::optional<T> value;
  ValueNode* next = nullptr;
};

/// A value whose move constructor may throw, behind a pointer whose move constructor cannot.
template <std::move_constructible T>
struct BoxedValue {
  template <class Source>
    requires std::same_as<std::remove_cvref_t<Source>, T>
  explicit BoxedValue(Source&& source) : node(std::make_unique<ValueNode<T>>()) {
    node->value.emplace(std::forward<Source>(source));
  }
  explicit BoxedValue(std::unique_ptr<ValueNode<T>> owned) noexcept : node(std::move(owned)) {}

  std::unique_ptr<ValueNode<T>> node;
};

template <class T>
concept NeedsBox = !std::is_nothrow_move_constructible_v<T>;

/// What a channel stores for a T. Moving it never throws, so T's own move constructor can fail only
/// on entry, where the sender sees the exception, and on exit, where the value is restored.
template <std::move_constructible T>
using ChannelSlot = std::conditional_t<NeedsBox<T>, BoxedValue<T>, T>;

}  // namespace evco::detail
