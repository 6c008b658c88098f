#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <concepts>
#include <utility>

namespace evco {

/// The base class of an IntrusiveList's elements. A moved-to node is in no list.
class ListNode {
 public:
  ListNode() = default;
  ListNode(ListNode&& /*other*/) noexcept {}
  ListNode& operator=(ListNode&&) = delete;

  /// Whether the node is in a list.
  bool linked() const noexcept { return next_ != nullptr; }

  /// Takes the node out of the list that it is in.
  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  friend class ListHead;

  ListNode* next_ = nullptr;
  ListNode* previous_ = nullptr;
};

/// The part of IntrusiveList that does not depend on the element type.
class ListHead {
 public:
  ListHead() noexcept { end_.next_ = end_.previous_ = &end_; }
  /// Only an empty list may be moved.
  ListHead(ListHead&& /*other*/) noexcept : ListHead() {}
  ListHead& operator=(ListHead&&) = delete;

  /// Whether the list has no element.
  bool empty() const noexcept { return end_.next_ == &end_; }

 protected:
  /// Links `node` at the back. It must not be in a list.
  void append(ListNode& node) noexcept {
    node.next_ = &end_;
    node.previous_ = end_.previous_;
    end_.previous_->next_ = &node;
    end_.previous_ = &node;
  }
  /// Returns the successor of `node`, which is `end_` for the last element.
  static ListNode* next_of(const ListNode& node) noexcept { return node.next_; }

  /// The sentinel of the circular list.
  ListNode end_;
};

/// A first-in, first-out list of objects that derive from ListNode. It allocates nothing, owns
/// nothing, and removes any element in constant time, which is what a queue of waiters needs.
///
/// Thread safety: none.
template <class T>
  requires std::is_class_v<T>
class IntrusiveList : public ListHead {
 public:
  /// Links `element` at the back. It must not be in a list.
  void push_back(T& element) noexcept { append(element); }
  /// Returns the first element. The list must not be empty.
  T& front() const noexcept { return static_cast<T&>(*next_of(end_)); }

  /// Unlinks and returns the first element. The list must not be empty.
  T& pop_front() noexcept {
    T& element = front();
    static_cast<ListNode&>(element).unlink();
    return element;
  }

  /// Visits the elements in order. `visit` may unlink the one that it is given.
  template <std::invocable<T&> Visit>
  void for_each(Visit visit) const {
    for (ListNode* node = next_of(end_); node != &end_;) {
      visit(static_cast<T&>(*std::exchange(node, next_of(*node))));
    }
  }
};

}  // namespace evco
