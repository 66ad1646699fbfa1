# One non-recursive Makefile. Each folder lists what it builds in its local.mk.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir) -I$(builddir) $(PROTOBUF_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR) -fvisibility=hidden -pthread
AM_CXXFLAGS = -std=c++17 -Wall -Wextra $(WERROR) -fvisibility=hidden -pthread

# For a plugin that is not installed. It is built as DIR/.libs/NAME.so.
PLUGIN_LINK_FLAGS = -module -avoid-version -shared -rpath /nowhere

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md docs quickstart tests/models
TESTS =

pkginclude_HEADERS = \
	include/phalanstery/client.h \
	include/phalanstery/inspect.h \
	include/phalanstery/job.h \
	include/phalanstery/plugin.h

dist_doc_DATA = \
	README \
	docs/architecture.md \
	docs/model.md \
	docs/performance.md \
	docs/protocol.md

AM_TESTS_ENVIRONMENT = export PHL_TEST_BUILDDIR='$(abs_builddir)' PHL_TEST_SRCDIR='$(abs_srcdir)';
TEST_EXTENSIONS = .py .sh
PY_LOG_COMPILER = $(PYTHON) -B
SH_LOG_COMPILER = bash

include proto/local.mk
include daemon/local.mk
include client/lib/local.mk
include client/cli/local.mk
include examples/local.mk
include man/local.mk
include tests/unit/local.mk
include tests/system/local.mk
include tests/oracle/local.mk
include tests/protocol/local.mk
include tests/fuzz/local.mk
include tests/faults/local.mk
include tests/bench/local.mk
include tests/cli/local.mk
include tests/examples/local.mk

# For .ci/lint: flags with which any source file compiles, from the build directory.
.PHONY: lint-flags
lint-flags: $(BUILT_SOURCES)
	@echo '$(DEFS) $(AM_CPPFLAGS) -Wall -Wextra -pthread $(EVENT_CFLAGS) $(JEMALLOC_CFLAGS)' \
	  '$(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS) $(GLIB_CFLAGS) $(CMOCKA_CFLAGS)' \
	  '$(MOUNT_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS) $(OPENBLAS_CFLAGS) $(LAPACKE_CFLAGS)'
