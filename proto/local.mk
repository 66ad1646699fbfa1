noinst_LTLIBRARIES += proto/libproto.la
proto_libproto_la_SOURCES = proto/address.h proto/duration.h proto/frame.c proto/frame.h \
	proto/launch.h proto/operands.h proto/private.h proto/ring.h proto/shared_map.h \
	proto/sized.h proto/standard_fds.h proto/transfer.h proto/type_tag.h
nodist_proto_libproto_la_SOURCES = $(proto_generated)

dist_pkgdata_DATA = proto/phalanstery.proto

proto_generated = proto/phalanstery.pb-c.c proto/phalanstery.pb-c.h
BUILT_SOURCES += $(proto_generated)
CLEANFILES += $(proto_generated)

# protoc-c writes the header together with the source. So the header's rule runs it again only if
# the header has been removed.
SUFFIXES = .proto .pb-c.c .pb-c.h
.proto.pb-c.c:
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/$*.proto
.pb-c.c.pb-c.h:
	@test -f $@ || { rm -f $<; $(MAKE) $(AM_MAKEFLAGS) $<; }

# What the daemon and its hosts say to each other. Clients have no part in it.
noinst_LTLIBRARIES += proto/libhost.la
nodist_proto_libhost_la_SOURCES = proto/host.pb-c.c proto/host.pb-c.h
BUILT_SOURCES += $(nodist_proto_libhost_la_SOURCES)
CLEANFILES += $(nodist_proto_libhost_la_SOURCES)
EXTRA_DIST += proto/host.proto

proto/host.pb-c.c: proto/phalanstery.proto
