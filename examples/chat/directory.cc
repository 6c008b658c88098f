#include <evco/examples/chat/directory.h>

#include <format>

namespace chat {

void Directory::reserve_name(const Name& name) {
  const std::lock_guard lock(mutex_);
  if (!name_keys_.insert(name.key).second) {
    throw CommandError(std::format("the name {} is taken", name.text));
  }
}

void Directory::remove_member(const Member& member, Room& room, Room::Announce announce) {
  const std::lock_guard lock(mutex_);
  room.remove_member(member, announce);
  name_keys_.erase(member.name.key);
}

std::shared_ptr<Room> Directory::get_or_create_room(const Name& name) {
  const auto delete_room = [this, key = name.key](const Room* room) {
    delete room;
    const std::lock_guard lock(mutex_);
    // Another session may have created a room with the same key since the last reference ended.
    const auto entry = rooms_.find(key);
    if (entry != rooms_.end() && entry->second.expired()) rooms_.erase(entry);
  };
  std::shared_ptr<Room> new_room(new Room(name.text), delete_room);
  const std::lock_guard lock(mutex_);
  std::weak_ptr<Room>& entry = rooms_[name.key];
  if (std::shared_ptr<Room> existing_room = entry.lock()) return existing_room;
  entry = new_room;
  return new_room;
}

}  // namespace chat
