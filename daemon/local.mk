# Each folder is one library, and may use only those that follow it in these lists. The linker
# reads each archive once, in this order. .ci/layers looks for circles.

# What the daemon has below its saved state and its main(). The fuzzers link this too.
daemon_libs = \
	$(server_libs) \
	$(remote_libs) \
	daemon/trusted/libtrusted.la \
	daemon/io/file/libfile.la \
	daemon/workers/libworkers.la \
	daemon/store/libstore.la \
	$(runtime_libs) \
	$(PROTOBUF_LIBS) $(EVENT_LIBS) $(GLIB_LIBS)

# What both the daemon and hosts link. Each names the system's libraries for it in its own way.
runtime_libs = \
	daemon/host/protocol/libprotocol.la \
	daemon/inspect/libinspect.la \
	daemon/io/event/libevents.la \
	daemon/runtime/plugin/libplugin.la \
	daemon/runtime/loop/libloop.la \
	$(sched_libs) \
	daemon/runtime/thread/libthread.la \
	daemon/runtime/builtin/libbuiltin.la \
	daemon/runtime/job/libjob.la \
	daemon/runtime/user/libuser.la \
	daemon/runtime/task/libtask.la \
	daemon/runtime/value/libvalue.la \
	daemon/runtime/outcome/liboutcome.la \
	daemon/runtime/slab/libslab.la \
	daemon/base/libbase.la \
	proto/libhost.la \
	proto/libproto.la

# All of it is in a process from its start, so thread-local variables need no call to reach.
# A vector load stalls on fields that were just stored one by one, as those of a job's spec are.
DAEMON_CFLAGS = $(AM_CFLAGS) -ftls-model=initial-exec -fno-tree-slp-vectorize $(PAD_JUMPS) $(LTO)

include daemon/base/local.mk
include daemon/runtime/slab/local.mk
include daemon/runtime/outcome/local.mk
include daemon/runtime/value/local.mk
include daemon/runtime/task/local.mk
include daemon/runtime/user/local.mk
include daemon/runtime/job/local.mk
include daemon/runtime/builtin/local.mk
include daemon/runtime/thread/local.mk
include daemon/runtime/sched/local.mk
include daemon/runtime/loop/local.mk
include daemon/runtime/plugin/local.mk
include daemon/io/event/local.mk
include daemon/inspect/local.mk
include daemon/host/local.mk
include daemon/store/local.mk
include daemon/workers/local.mk
include daemon/io/file/local.mk
include daemon/trusted/local.mk
include daemon/remote/local.mk
include daemon/server/local.mk
include daemon/state/local.mk
include daemon/service/local.mk
include daemon/systemd/local.mk
