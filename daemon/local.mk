# All but main() is in libraries, so that the unit tests and the fuzzers can link it.

noinst_LTLIBRARIES += daemon/libcore.la
daemon_libcore_la_CFLAGS = $(DAEMON_CFLAGS)
daemon_libcore_la_SOURCES = \
	daemon/core/archive.c \
	daemon/core/archive.h \
	daemon/core/blocks.c \
	daemon/core/blocks.h \
	daemon/core/budget.c \
	daemon/core/budget.h \
	daemon/core/buffer.c \
	daemon/core/buffer.h \
	daemon/core/builtin.c \
	daemon/core/builtin.h \
	daemon/core/bulk.c \
	daemon/core/bulk.h \
	daemon/core/bytes.h \
	daemon/core/clock.h \
	daemon/core/composite.c \
	daemon/core/composite.h \
	daemon/core/contents.c \
	daemon/core/copy.c \
	daemon/core/copy.h \
	daemon/core/context.h \
	daemon/core/creditor.h \
	daemon/core/defer.c \
	daemon/core/defer.h \
	daemon/core/domain.c \
	daemon/core/domain.h \
	daemon/core/epoch.c \
	daemon/core/errors.h \
	daemon/core/family.c \
	daemon/core/family.h \
	daemon/core/family_handles.c \
	daemon/core/family_values.c \
	daemon/core/fault.c \
	daemon/core/fault.h \
	daemon/core/flow.c \
	daemon/core/flow.h \
	daemon/core/gate.h \
	daemon/core/hints.h \
	daemon/core/hold.c \
	daemon/core/hold.h \
	daemon/core/id.c \
	daemon/core/id.h \
	daemon/core/import.h \
	daemon/core/inbox.c \
	daemon/core/inbox.h \
	daemon/core/job.c \
	daemon/core/job.h \
	daemon/core/kernel.c \
	daemon/core/kernel.h \
	daemon/core/limits.c \
	daemon/core/limits.h \
	daemon/core/links.c \
	daemon/core/links.h \
	daemon/core/lock.h \
	daemon/core/names.c \
	daemon/core/names.h \
	daemon/core/notes.c \
	daemon/core/notes.h \
	daemon/core/offload.c \
	daemon/core/offload.h \
	daemon/core/outcome.c \
	daemon/core/outcome.h \
	daemon/core/partition.c \
	daemon/core/pause.c \
	daemon/core/pause.h \
	daemon/core/poison.c \
	daemon/core/poison.h \
	daemon/core/queue.c \
	daemon/core/queue.h \
	daemon/core/quota.c \
	daemon/core/quota.h \
	daemon/core/red_zones.h \
	daemon/core/registry.c \
	daemon/core/registry.h \
	daemon/core/run.c \
	daemon/core/scheduler.h \
	daemon/core/slab.c \
	daemon/core/slab.h \
	daemon/core/slab_table.c \
	daemon/core/slab_table.h \
	daemon/core/slip.c \
	daemon/core/slip.h \
	daemon/core/storage.h \
	daemon/core/task.h \
	daemon/core/timing.c \
	daemon/core/timing.h \
	daemon/core/token.c \
	daemon/core/token.h \
	daemon/core/total.c \
	daemon/core/total.h \
	daemon/core/trace.c \
	daemon/core/trace.h \
	daemon/core/value.c \
	daemon/core/value.h \
	daemon/core/worker.c \
	daemon/core/worker.h

noinst_LTLIBRARIES += daemon/libsched.la
daemon_libsched_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
daemon_libsched_la_SOURCES = \
	daemon/sched/blocking.c \
	daemon/sched/blocking.h \
	daemon/sched/context.c \
	daemon/sched/context.h \
	daemon/sched/core_source.h \
	daemon/sched/crash.c \
	daemon/sched/crash.h \
	daemon/sched/debug.c \
	daemon/sched/deque.h \
	daemon/sched/executor.h \
	daemon/sched/fair_queue.c \
	daemon/sched/fair_queue.h \
	daemon/sched/idle.c \
	daemon/sched/pool.c \
	daemon/sched/pool.h \
	daemon/sched/reorder.c \
	daemon/sched/slice.c \
	daemon/sched/slice.h \
	daemon/sched/task_list.h \
	daemon/sched/thread.c \
	daemon/sched/thread.h

noinst_LTLIBRARIES += daemon/libcrew.la
daemon_libcrew_la_CFLAGS = $(DAEMON_CFLAGS) $(MOUNT_CFLAGS) $(HWLOC_CFLAGS)
daemon_libcrew_la_LIBADD = $(MOUNT_LIBS) $(HWLOC_LIBS)
daemon_libcrew_la_SOURCES = \
	daemon/sched/cpu_quota.c \
	daemon/sched/cpu_quota.h \
	daemon/sched/cgroup.c \
	daemon/sched/cgroup.h \
	daemon/sched/memory_quota.c \
	daemon/sched/memory_quota.h \
	daemon/sched/crew.c \
	daemon/sched/crew.h \
	daemon/sched/crew_posts.c \
	daemon/sched/topology.c \
	daemon/sched/topology.h

noinst_LTLIBRARIES += daemon/libstore.la
daemon_libstore_la_CFLAGS = $(DAEMON_CFLAGS) $(JEMALLOC_CFLAGS)
daemon_libstore_la_LIBADD = $(JEMALLOC_LIBS)
daemon_libstore_la_SOURCES = \
	daemon/store/heap.c \
	daemon/store/heap.h \
	daemon/store/huge_pages.c \
	daemon/store/huge_pages.h \
	daemon/store/arena.c \
	daemon/store/arena.h \
	daemon/store/layout.c \
	daemon/store/layout.h \
	daemon/store/pages.c \
	daemon/store/pages.h \
	daemon/store/reclaimer.c \
	daemon/store/reclaimer.h \
	daemon/store/thread.h \
	daemon/store/memory.c \
	daemon/store/memory.h \
	daemon/store/sizes.h \
	daemon/store/spares.h \
	daemon/store/store.c \
	daemon/store/store.h

# What both the daemon and hosts link. Each names the system's libraries for it in its own way.
noinst_LTLIBRARIES += daemon/libruntime.la
daemon_libruntime_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
daemon_libruntime_la_LIBADD = daemon/libsched.la daemon/libcore.la proto/libhost.la
daemon_libruntime_la_SOURCES = \
	daemon/host/fault_table.c \
	daemon/host/fault_table.h \
	daemon/host/protocol.h \
	daemon/host/start.h \
	daemon/host/turn.c \
	daemon/host/turn.h \
	daemon/inspect/arena.c \
	daemon/inspect/arena.h \
	daemon/inspect/conduct.c \
	daemon/inspect/conduct.h \
	daemon/inspect/describe.c \
	daemon/inspect/describe.h \
	daemon/inspect/urgency.c \
	daemon/inspect/urgency.h \
	daemon/inspect/wire.c \
	daemon/inspect/wire.h \
	daemon/plugin/api.c \
	daemon/plugin/api.h \
	daemon/plugin/complaint.c \
	daemon/plugin/complaint.h \
	daemon/plugin/descriptor.c \
	daemon/plugin/descriptor.h \
	daemon/plugin/elf.c \
	daemon/plugin/elf.h \
	daemon/plugin/image.c \
	daemon/plugin/image.h \
	daemon/plugin/library.c \
	daemon/plugin/library.h \
	daemon/plugin/manifest.c \
	daemon/plugin/manifest.h \
	daemon/plugin/plugin.c \
	daemon/plugin/plugin.h \
	daemon/plugin/promise.c \
	daemon/plugin/promise.h

noinst_LTLIBRARIES += daemon/libserver.la
daemon_libserver_la_CFLAGS = $(daemon_libruntime_la_CFLAGS) $(JEMALLOC_CFLAGS)
daemon_libserver_la_LIBADD = daemon/libcrew.la daemon/libstore.la daemon/libruntime.la \
	proto/libproto.la $(PROTOBUF_LIBS) $(EVENT_LIBS) $(GLIB_LIBS) $(JEMALLOC_LIBS)
daemon_libserver_la_SOURCES = \
	daemon/fence/control.c \
	daemon/fence/control.h \
	daemon/fence/fence.c \
	daemon/fence/fence.h \
	daemon/fence/forward.c \
	daemon/fence/forward.h \
	daemon/fence/frontier.c \
	daemon/fence/frontier.h \
	daemon/fence/host.c \
	daemon/fence/host.h \
	daemon/fence/isolation.c \
	daemon/fence/isolation.h \
	daemon/fence/launcher.c \
	daemon/fence/launcher.h \
	daemon/fence/leases.c \
	daemon/fence/leases.h \
	daemon/fence/allocation.c \
	daemon/fence/allocation.h \
	daemon/fence/lending.c \
	daemon/fence/lending.h \
	daemon/fence/loan.c \
	daemon/fence/loan.h \
	daemon/fence/messages.c \
	daemon/fence/messages.h \
	daemon/fence/monitor.c \
	daemon/fence/monitor.h \
	daemon/fence/permit.c \
	daemon/fence/permit.h \
	daemon/fence/proxy.c \
	daemon/fence/proxy.h \
	daemon/fence/record.c \
	daemon/fence/record.h \
	daemon/fence/stopping.c \
	daemon/fence/stopping.h \
	daemon/fence/supervisor.c \
	daemon/fence/supervisor.h \
	daemon/fence/survey.c \
	daemon/fence/turn_wait.h \
	daemon/fence/window.c \
	daemon/fence/window.h \
	daemon/kernels/std.c \
	daemon/kernels/std.h \
	daemon/plugin/mapping.c \
	daemon/plugin/mapping.h \
	daemon/plugin/shelf.c \
	daemon/plugin/trusted.c \
	daemon/plugin/trusted.h \
	daemon/server/admit.c \
	daemon/server/admit.h \
	daemon/server/call.c \
	daemon/server/call.h \
	daemon/server/call_buffer.c \
	daemon/server/call_bulk.c \
	daemon/server/call_bulk.h \
	daemon/server/call_catalog.c \
	daemon/server/call_daemon.c \
	daemon/server/call_executor.c \
	daemon/server/call_jobs.c \
	daemon/server/call_outcome.c \
	daemon/server/call_plugin.c \
	daemon/server/call_session.c \
	daemon/server/call_trace.c \
	daemon/server/call_value.c \
	daemon/server/channel.c \
	daemon/server/channel.h \
	daemon/server/create.c \
	daemon/server/create.h \
	daemon/server/credit.c \
	daemon/server/credit.h \
	daemon/server/door.c \
	daemon/server/door.h \
	daemon/server/grace.c \
	daemon/server/grace.h \
	daemon/server/handles.c \
	daemon/server/handles.h \
	daemon/server/inheritance.c \
	daemon/server/inheritance.h \
	daemon/server/inquiry.c \
	daemon/server/inquiry.h \
	daemon/server/listener.c \
	daemon/server/listener.h \
	daemon/server/lockstep.c \
	daemon/server/lockstep.h \
	daemon/server/log.c \
	daemon/server/log.h \
	daemon/server/offloading.c \
	daemon/server/offloading.h \
	daemon/server/page.c \
	daemon/server/page.h \
	daemon/server/requests.c \
	daemon/server/ring.c \
	daemon/server/ring.h \
	daemon/server/rings.c \
	daemon/server/rings.h \
	daemon/server/server.c \
	daemon/server/server.h \
	daemon/server/session.c \
	daemon/server/session.h \
	daemon/server/settings.c \
	daemon/server/settings.h \
	daemon/server/unseen.c \
	daemon/server/unseen.h \
	daemon/server/watchdog.c \
	daemon/server/watchdog.h \
	daemon/server/workqueue.c \
	daemon/server/workqueue.h

# All of it is in a process from its start, so thread-local variables need no call to reach.
# A vector load stalls on fields that were just stored one by one, as those of a job's spec are.
DAEMON_CFLAGS = $(AM_CFLAGS) -ftls-model=initial-exec -fno-tree-slp-vectorize $(PAD_JUMPS) $(LTO)

include daemon/host/local.mk
include daemon/launcher/local.mk
include daemon/state/local.mk
include daemon/service/local.mk
