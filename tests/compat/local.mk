TESTS += tests/compat/sizes tests/compat/test_release.py
EXTRA_DIST += \
	tests/compat/abi.py \
	tests/compat/client.c \
	tests/compat/command.json \
	tests/compat/plugin.c \
	tests/compat/release.py \
	tests/compat/test_release.py
dist_doc_DATA += docs/compatibility.md

check_PROGRAMS += tests/compat/sizes
tests_compat_sizes_SOURCES = tests/compat/later.h tests/compat/sizes.c
tests_compat_sizes_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
tests_compat_sizes_LDADD = $(system_libs) $(GLIB_LIBS)
tests_compat_sizes_LDFLAGS = -no-install

check_LTLIBRARIES += tests/compat/later.la
tests_compat_later_la_SOURCES = tests/compat/later.c tests/compat/later.h
tests_compat_later_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

# test_release.py compiles client.c and plugin.c itself, with this build's sanitizers.
AM_TESTS_ENVIRONMENT += export PHL_TEST_CC='$(CC) $(CFLAGS) $(LDFLAGS)' PHL_TEST_PROTOC='$(PROTOC)';
