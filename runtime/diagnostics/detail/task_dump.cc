#include <evco/runtime/base/detail/short_task_name.h>
#include <evco/runtime/diagnostics/detail/task_dump.h>
#include <evco/runtime/loop/detail/reactor.h>

#include <algorithm>
#include <format>
#include <future>
#include <source_location>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace evco::detail {
namespace {

using std::chrono::steady_clock;

struct TaskEntry {
  const Fiber* id;
  const Fiber* parent;
  const char* name;
  const char* waits_for;
  std::source_location location;
  std::size_t loop;
};

/// Returns the fibers that `loop` owns. It only copies, to block the loop as briefly as possible.
std::vector<TaskEntry> list_fibers(Loop& loop) {
  std::vector<TaskEntry> entries;
  get_scheduler(loop).fiber_groups.for_each([&](const FiberGroup& group) {
    group.children().for_each([&](const Fiber& fiber) {
      entries.push_back({&fiber, group.parent(), fiber.name(), fiber.waits_for(), fiber.location(),
                         fiber.scheduler().loop().index()});
    });
  });
  return entries;
}

std::string format_location(std::source_location location) {
  std::string_view file = location.file_name();
  // Bazel reaches evco's own headers through a long path that ends in their include name.
  constexpr std::string_view kVirtual = "/_virtual_includes/";
  if (const std::size_t index = file.find(kVirtual); index != std::string_view::npos) {
    file.remove_prefix(file.find('/', index + kVirtual.size()) + 1);
  }
  return std::format("{}:{}", file, location.line());
}

std::string format_entry(const TaskEntry& entry) {
  std::string text = std::format("{} [loop {}] ", shorten_task_name(entry.name), entry.loop);
  text += entry.waits_for != nullptr ? "waits for " + std::string(entry.waits_for) : "is ready";
  if (entry.location.line() != 0) text += " at " + format_location(entry.location);
  return text + "\n";
}

std::string render_tree(const std::vector<TaskEntry>& entries) {
  constexpr std::size_t kMaxIndentDepth = 32;
  std::unordered_set<const Fiber*> known_ids;
  for (const TaskEntry& entry : entries) known_ids.insert(entry.id);
  // A fiber whose parent is on a stalled loop is shown as a root.
  std::unordered_map<const Fiber*, std::vector<const TaskEntry*>> children;
  for (const TaskEntry& entry : entries) {
    children[known_ids.contains(entry.parent) ? entry.parent : nullptr].push_back(&entry);
  }

  std::string text;
  std::vector<std::pair<const TaskEntry*, std::size_t>> stack;
  const auto push_children = [&](const Fiber* parent, std::size_t depth) {
    // Removed from the map, because an address can be reused between two loops' responses.
    auto node = children.extract(parent);
    if (node.empty()) return;
    std::for_each(node.mapped().rbegin(), node.mapped().rend(),
                  [&](const TaskEntry* child) { stack.emplace_back(child, depth); });
  };
  for (push_children(nullptr, 0); !stack.empty();) {
    const auto [entry, depth] = stack.back();
    stack.pop_back();
    text += std::string(2 * std::min(depth, kMaxIndentDepth), ' ') + format_entry(*entry);
    push_children(entry->id, depth + 1);
  }
  return text;
}

}  // namespace

std::string describe_stalled_loop(Loop& loop, Clock::duration stall_time) {
  const Scheduler& scheduler = get_scheduler(loop);
  const char* const name = scheduler.running_name.load(std::memory_order_relaxed);
  const std::source_location location = scheduler.running_since.load(std::memory_order_relaxed);
  std::string text = std::format("loop {} has been blocked for {} ms by ", loop.index(),
                                 stall_time / std::chrono::milliseconds(1));
  if (name == nullptr) return text + "a callback or a plain function\n";
  text += std::format("task {}", shorten_task_name(name));
  if (location.line() != 0) {
    text += ", running since the co_await at " + format_location(location);
  }
  return text + "\n";
}

std::string dump_tasks(const LoopGroup& group, Delay timeout) {
  const Clock::time_point start = steady_clock::now();
  std::vector<std::future<std::vector<TaskEntry>>> responses;
  for (const auto& loop : group.get_loops()) {
    responses.push_back(loop->submit(list_fibers, std::ref(*loop)));
  }

  std::vector<TaskEntry> entries;
  std::string stalled_loops;
  for (const auto& loop : group.get_loops()) {
    auto& response = responses[loop->index()];
    if (response.wait_until(timeout.after(start)) != std::future_status::ready) {
      const auto iteration_start = get_reactor(*loop).get_load_meter().get_iteration_start();
      stalled_loops +=
          describe_stalled_loop(*loop, steady_clock::now() - iteration_start.value_or(start));
      continue;
    }
    try {
      entries.append_range(response.get());
    } catch (const std::future_error&) {  // NOLINT(bugprone-empty-catch): a stopped loop has none.
    }
  }
  return std::format("{}{} {}\n{}", stalled_loops, entries.size(),
                     entries.size() == 1 ? "task" : "tasks", render_tree(entries));
}

}  // namespace evco::detail
