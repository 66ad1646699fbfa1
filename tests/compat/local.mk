TESTS += tests/compat/sizes tests/compat/test_first_version.py
EXTRA_DIST += \
	tests/compat/abi \
	tests/compat/abi.py \
	tests/compat/test_first_version.py \
	tests/compat/v1/command.json \
	tests/compat/v1/phalanstery \
	tests/compat/v1/phalanstery.proto \
	tests/compat/v1/phalansteryd.conf
dist_doc_DATA += docs/compatibility.md

check_PROGRAMS += tests/compat/sizes
tests_compat_sizes_SOURCES = tests/compat/later.h tests/compat/sizes.c
tests_compat_sizes_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_compat_sizes_LDADD = $(system_libs) $(GLIB_LIBS)
tests_compat_sizes_LDFLAGS = -no-install

check_LTLIBRARIES += tests/compat/later.la
tests_compat_later_la_SOURCES = tests/compat/later.c tests/compat/later.h
tests_compat_later_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

# These two see the frozen headers alone, and no later compiler's warning can fail them.
check_PROGRAMS += tests/compat/v1/client
tests_compat_v1_client_CPPFLAGS = -I$(srcdir)/tests/compat/v1
tests_compat_v1_client_CFLAGS = -std=c11
tests_compat_v1_client_LDADD = client/lib/libphalanstery.la
tests_compat_v1_client_LDFLAGS = -no-install

check_LTLIBRARIES += tests/compat/v1/plugin.la
tests_compat_v1_plugin_la_CPPFLAGS = -I$(srcdir)/tests/compat/v1
tests_compat_v1_plugin_la_CFLAGS = -std=c11
tests_compat_v1_plugin_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_DATA += tests/compat/current.schema tests/compat/first.schema
CLEANFILES += tests/compat/current.schema tests/compat/first.schema
describe_schema = $(MKDIR_P) $(@D) && $(PROTOC) -o $@ phalanstery.proto --proto_path

tests/compat/current.schema: proto/phalanstery.proto
	$(AM_V_GEN)$(describe_schema)=$(srcdir)/proto
tests/compat/first.schema: tests/compat/v1/phalanstery.proto
	$(AM_V_GEN)$(describe_schema)=$(srcdir)/tests/compat/v1
