#include "teams.h"

#include <cstring>

#include "sync.h"

namespace tile2cu::emulator {
namespace {

void run_member(void* argument) {
  Thread& member = *static_cast<Thread*>(argument);
  Team& team = *member.team;
  const int position = team.position_of(member);
  const Task& task = team.tasks[team.kind == Team::Kind::roles ? position : 0];
  running = &member;
  task.run(task.function, position);
  running = nullptr;

  member.exited = true;
  member.warp->live &= ~(1U << member.lane());
  end_due_meetings(*member.warp);
  member.grid->note_progress();
  if (--team.live == 0) team.parent->wake();
}

// A role is the only lane of its warp.
void run_team(Team& team) {
  Thread& parent = *team.parent;
  const bool are_roles = team.kind == Team::Kind::roles;
  const int lanes = are_roles ? 1 : kWarpSize;
  team.warps.resize(team.size / lanes);
  for (int position = 0; position < team.size; ++position) {
    Thread& member = team.members[position];
    member.grid = parent.grid;
    member.cluster = parent.cluster;
    member.block = parent.block;
    member.actor = parent.actor;
    member.team = &team;
    member.number = are_roles ? 0 : position;
    member.warp = &team.warps[position / lanes];
    if (member.lane() == 0) member.warp->lanes = &member;
    member.warp->live |= 1U << member.lane();
    member.fiber.create(are_roles ? Fiber::Size::whole_block : Fiber::Size::thread, run_member, &member);
    member.wake();
  }
  parent.forked = &team;
  parent.suspend_until_woken("its team");
  parent.forked = nullptr;
}

void wake_all(std::vector<Thread*>& waiters) {
  for (Thread* waiter : std::exchange(waiters, {})) waiter->wake();
}

Team& team_of(Thread& thread, Team::Kind kind, const char* misuse) {
  if (thread.team == nullptr || thread.team->kind != kind) fault(thread, misuse);
  return *thread.team;
}

Queue& queue_of(Thread& role, const Channel& channel) {
  role.grid->note_progress();
  return team_of(role, Team::Kind::roles, "only a role can use a channel").queues[channel.handle];
}

}  // namespace

void run_roles(const Task* roles, int count) {
  const Call call;
  Team team{Team::Kind::roles, &call.thread, roles, count};
  run_team(team);
  for (const auto& [handle, queue] : team.queues) {
    if (queue.items.empty()) continue;
    const size_t left = queue.items.size();
    fault_at(queue.items.front().pushed_at,
             format("unbalanced channel: it still holds %zu item%s when the roles of %s end; the first was pushed here",
                    left, left == 1 ? "" : "s", describe(call.thread).c_str()));
  }
}

void run_threads(const Task& task, int threads) {
  const Call call;
  Team team{Team::Kind::threads, &call.thread, &task, threads};
  run_team(team);
}

// A thread that has returned never comes, as on the GPU.
void join_threads() {
  const Call call;
  Team& team = team_of(call.thread, Team::Kind::threads, "sync_threads is called outside per_thread");
  if (std::ssize(team.at_barrier) + 1 == team.size) return wake_all(team.at_barrier);
  team.at_barrier.push_back(&call.thread);
  call.thread.suspend_until_woken("the other threads at sync_threads");
}

unsigned open_channel() {
  const Call call;
  return ++call.thread.block->channels;
}

void push(const Channel& channel, const void* item) {
  const Call call;
  Queue& queue = queue_of(call.thread, channel);
  while (std::ssize(queue.items) == channel.depth) {
    queue.waiters.push_back(&call.thread);
    call.thread.suspend_until_woken("room in a full channel");
  }
  const auto* bytes = static_cast<const char*>(item);
  queue.items.push_back({{bytes, bytes + channel.item_bytes}, trace_here(), channel.readers});
  wake_all(queue.waiters);
}

void pop(const Channel& channel, void* item) {
  const Call call;
  Queue& queue = queue_of(call.thread, channel);
  const uint64_t number = queue.popped[&call.thread]++;
  if (std::ssize(queue.popped) > channel.readers) {
    fault(call.thread, format("more roles pop from this channel than its %d readers", channel.readers));
  }
  while (number == queue.removed + queue.items.size()) {
    queue.waiters.push_back(&call.thread);
    call.thread.suspend_until_woken("an item of an empty channel");
  }
  Queue::Item& found = queue.items[number - queue.removed];
  std::memcpy(item, found.bytes.data(), channel.item_bytes);
  if (--found.readers_left > 0) return;
  queue.items.pop_front();
  ++queue.removed;
  wake_all(queue.waiters);
}

}  // namespace tile2cu::emulator
