#pragma once

#include <evco/examples/chat/name.h>
#include <evco/examples/chat/room.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace chat {

/// The member names and the rooms that are in use on the server.
///
/// Protocol: `mutex_` guards both containers, and is locked before a room's mutex.
///
/// Thread safety: any loop.
class Directory {
 public:
  /// Throws: CommandError if an equivalent name is in use.
  void reserve_name(const Name& name);

  /// Removes `member` from `room` and releases its name atomically. A client that has received the
  /// "left" message can reserve the name, and its "joined" message cannot precede that one.
  void remove_member(const Member& member, Room& room, Room::Announce announce);

  /// The room exists for as long as a pointer to it does.
  std::shared_ptr<Room> get_or_create_room(const Name& name);

 private:
  std::mutex mutex_;
  std::set<std::string> name_keys_;
  std::map<std::string, std::weak_ptr<Room>> rooms_;
};

}  // namespace chat
