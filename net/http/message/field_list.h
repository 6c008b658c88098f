#pragma once

#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>

namespace evco::http {

/// A name and a value, which own their bytes.
struct Field {
  /// The field's name.
  BufferSlice name;
  /// The field's value.
  BufferSlice value;
};

/// A name and a value that borrow their bytes.
struct FieldView {
  /// The field's name.
  std::string_view name;
  /// The field's value.
  std::string_view value;
};

/// The position of a field in a text.
struct FieldSpan {
  /// Returns the field, in the `text` to which the offsets refer.
  FieldView get_view(const char* text) const noexcept {
    return {{text + name_offset, name_size}, {text + value_offset, value_size}};
  }

  /// The index of the name's first byte.
  std::uint32_t name_offset;
  /// The name's size in bytes.
  std::uint32_t name_size;
  /// The index of the value's first byte.
  std::uint32_t value_offset;
  /// The value's size in bytes.
  std::uint32_t value_size;
};

/// An ordered list of fields in one pooled block: the base of Headers and Parameters. The text
/// grows from the start of the block and the spans from its end. Text is never overwritten, so
/// slices of it stay valid when the list changes.
///
/// Thread safety: as a standard container.
class FieldList {
 public:
  /// A forward iterator that yields fields by value.
  class Iterator {
   public:
    /// For `std::iterator_traits`.
    using value_type = Field;
    /// For `std::iterator_traits`.
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    /// Refers to the field of `list` at `index`.
    Iterator(const FieldList& list, std::size_t index) noexcept : list_(&list), index_(index) {}

    /// Returns the field.
    Field operator*() const noexcept { return {list_->get_name(index_), list_->get_value(index_)}; }
    /// Advances to the next field.
    Iterator& operator++() noexcept {
      ++index_;
      return *this;
    }
    Iterator operator++(int) noexcept { return {*list_, index_++}; }
    /// Compares the lists and the indices.
    bool operator==(const Iterator&) const = default;

   private:
    const FieldList* list_ = nullptr;
    std::size_t index_ = 0;
  };

  /// Returns the number of fields.
  std::size_t size() const noexcept { return field_count_; }
  /// Whether there is no field.
  bool empty() const noexcept { return field_count_ == 0; }
  /// Returns an iterator to the first field.
  Iterator begin() const noexcept { return {*this, 0}; }
  /// Returns the iterator past the last field.
  Iterator end() const noexcept { return {*this, size()}; }

  /// Returns a field without counting references. The view is valid until the list changes.
  /// `index` must be less than `size()`.
  FieldView get_view(std::size_t index) const noexcept {
    return get_span(index).get_view(buffer_.data());
  }

  /// Returns an upper bound on the total size of the names and values.
  std::size_t get_text_size() const noexcept { return text_size_; }

 protected:
  FieldList() = default;
  /// Copies `text`, in which `spans` are the fields.
  FieldList(std::string_view text, std::span<const FieldSpan> spans);
  FieldList(const FieldList& other) { copy_fields(other, 0); }
  FieldList(FieldList&& other) noexcept { swap(other); }
  FieldList& operator=(const FieldList& other) { return *this = FieldList(other); }
  FieldList& operator=(FieldList&& other) noexcept {
    FieldList(std::move(other)).swap(*this);
    return *this;
  }
  ~FieldList() = default;

  /// Returns the name of the field at `index`.
  BufferSlice get_name(std::size_t index) const noexcept {
    const FieldSpan span = get_span(index);
    return buffer_.slice(span.name_offset, span.name_size);
  }
  /// Returns the value of the field at `index`.
  BufferSlice get_value(std::size_t index) const noexcept {
    const FieldSpan span = get_span(index);
    return buffer_.slice(span.value_offset, span.value_size);
  }

  /// `name` and `value` may refer to this list's own text.
  void append_field(std::string_view name, std::string_view value) {
    const std::size_t used_size = text_size_ + field_count_ * sizeof(FieldSpan);
    const std::size_t added_size = name.size() + value.size() + sizeof(FieldSpan);
    if (!buffer_) {
      buffer_ = allocate_buffer(added_size);
    } else if (used_size + added_size > buffer_.size()) {
      return grow_and_append(name, value);
    }
    write_field(name, value);
  }

  /// Removes the fields for which `predicate(index)` is true, and returns their number.
  template <std::predicate<std::size_t> Predicate>
  std::size_t remove_fields(Predicate predicate) noexcept {
    std::uint32_t kept_count = 0;
    for (std::size_t index = 0; index < field_count_; ++index) {
      if (!predicate(index)) set_span(kept_count++, get_span(index));
    }
    return std::exchange(field_count_, kept_count) - kept_count;
  }

 private:
  static SharedBuffer allocate_buffer(std::size_t min_size);

  char* get_span_address(std::size_t index) const noexcept {
    return buffer_.data() + buffer_.size() - (index + 1) * sizeof(FieldSpan);
  }
  FieldSpan get_span(std::size_t index) const noexcept {
    FieldSpan span;
    std::memcpy(&span, get_span_address(index), sizeof(span));
    return span;
  }
  void set_span(std::size_t index, const FieldSpan& span) noexcept {
    std::memcpy(get_span_address(index), &span, sizeof(span));
  }

  void write_field(std::string_view name, std::string_view value) noexcept {
    const auto name_size = static_cast<std::uint32_t>(name.size());
    const auto value_size = static_cast<std::uint32_t>(value.size());
    const std::uint32_t offset = std::exchange(text_size_, text_size_ + name_size + value_size);
    char* const text = buffer_.data() + offset;
    name.copy(text, name.size());
    value.copy(text + name_size, value.size());
    set_span(field_count_++, {offset, name_size, offset + name_size, value_size});
  }

  void swap(FieldList& other) noexcept {
    std::swap(buffer_, other.buffer_);
    std::swap(text_size_, other.text_size_);
    std::swap(field_count_, other.field_count_);
  }

  void copy_fields(const FieldList& source, std::size_t extra_size);
  void grow_and_append(std::string_view name, std::string_view value);

  SharedBuffer buffer_;
  std::uint32_t text_size_ = 0;
  std::uint32_t field_count_ = 0;
};

}  // namespace evco::http
