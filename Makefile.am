# One non-recursive Makefile. Each folder lists what it builds in its local.mk.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir) -I$(builddir) $(PROTOBUF_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR) -fvisibility=hidden -pthread
AM_CXXFLAGS = -std=c++17 -Wall -Wextra $(WERROR) -fvisibility=hidden -pthread

# For a program that includes <phalanstery/phalanstery.hpp>. The other headers need only C++17.
CXX20_FLAGS = $(AM_CXXFLAGS) -std=c++20
cxx_libs = client/lib/libphalanstery.la daemon/libphalanstery-host.la

# Tests that link the daemon's libraries take the plain code in them, which saves much time.
AM_LDFLAGS = $(NO_LTO)

# For a plugin that is not installed. It is built as DIR/.libs/NAME.so.
PLUGIN_LINK_FLAGS = -module -avoid-version -shared -rpath /nowhere

helperdir = $(pkglibdir)
pkgconfigdir = $(libdir)/pkgconfig

bin_PROGRAMS =
helper_PROGRAMS =
nodist_pkgconfig_DATA =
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
	include/phalanstery/io.h \
	include/phalanstery/job.h \
	include/phalanstery/parallel.h \
	include/phalanstery/phalanstery.hpp \
	include/phalanstery/plugin.h

cxxincludedir = $(pkgincludedir)/cxx
cxxinclude_HEADERS = \
	include/phalanstery/cxx/awaitables.hpp \
	include/phalanstery/cxx/buffer.hpp \
	include/phalanstery/cxx/child.hpp \
	include/phalanstery/cxx/context.hpp \
	include/phalanstery/cxx/error.hpp \
	include/phalanstery/cxx/frames.hpp \
	include/phalanstery/cxx/future.hpp \
	include/phalanstery/cxx/group.hpp \
	include/phalanstery/cxx/held.hpp \
	include/phalanstery/cxx/kernel.hpp \
	include/phalanstery/cxx/launch.hpp \
	include/phalanstery/cxx/loop.hpp \
	include/phalanstery/cxx/plugin.hpp \
	include/phalanstery/cxx/pool.hpp \
	include/phalanstery/cxx/registry.hpp \
	include/phalanstery/cxx/session.hpp \
	include/phalanstery/cxx/signature.hpp \
	include/phalanstery/cxx/spawn.hpp \
	include/phalanstery/cxx/task.hpp \
	include/phalanstery/cxx/types.hpp \
	include/phalanstery/cxx/value.hpp \
	include/phalanstery/cxx/view.hpp

dist_doc_DATA = \
	NEWS \
	README \
	docs/architecture.md \
	docs/cxx.md \
	docs/debugging.md \
	docs/guide.md \
	docs/model.md \
	docs/mpi.md \
	docs/performance.md \
	docs/performance.svg \
	docs/protocol.md \
	docs/python.md \
	docs/service.md

AM_TESTS_ENVIRONMENT = export PHL_TEST_BUILDDIR='$(abs_builddir)' PHL_TEST_SRCDIR='$(abs_srcdir)';
TEST_EXTENSIONS = .py .sh
PY_LOG_COMPILER = $(PYTHON) -B
SH_LOG_COMPILER = bash

include proto/local.mk
include daemon/local.mk
include client/lib/local.mk
include client/cli/local.mk
include client/mpi/local.mk
include client/python/local.mk
include man/local.mk
include debian/local.mk
include tests/service/local.mk
include tests/io/local.mk
include tests/parallel/local.mk
include tests/unit/local.mk
include tests/system/local.mk
include tests/hosts/local.mk
include tests/oracle/local.mk
include tests/protocol/local.mk
include tests/fuzz/local.mk
include tests/faults/local.mk
include tests/soak/local.mk
include tests/jitter/local.mk
include tests/cli/local.mk
include tests/compat/local.mk
include tests/cxx/local.mk
include tests/python/local.mk
include tests/examples/local.mk
include tests/install/local.mk

if EXAMPLES
include examples/local.mk
include examples/devices/local.mk
include examples/placement/local.mk
include examples/io/local.mk
include tests/bench/local.mk
endif

# These files name the folders of the installation, and so must follow a change of the prefix.
EXTRA_client_lib_libphalanstery_la_DEPENDENCIES += folders.stamp
client/lib/phalanstery.pc: folders.stamp
$(nodist_systemdsystemunit_DATA) $(nodist_systemduserunit_DATA): folders.stamp
BUILT_SOURCES += folders.h
CLEANFILES += folders.h folders.stamp

folders.h: folders.stamp
	$(AM_V_GEN)printf '#define %s "%s"\n' SYSCONFDIR '$(sysconfdir)' PKGLIBDIR '$(pkglibdir)' \
		PKGLIBDIR_FROM_BINDIR "$$(realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')" >$@

fill_in_pkgconfig = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|@prefix[@]|$(prefix)|' \
	-e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' -e 's|@VERSION[@]|$(VERSION)|'

.PHONY: always
folders.stamp: always
	@folders='$(prefix) $(bindir) $(libdir) $(includedir) $(sysconfdir)'; \
	echo "$$folders" | cmp -s - $@ || echo "$$folders" >$@

# Named through a variable, because Automake drops its own rule for a target that it sees here.
building_tests = check-am
$(building_tests): test-needs

.PHONY: test-needs
test-needs:
	@lack() { echo "The tests need $$1." >&2; exit 1; }; \
	test -z '$(EXAMPLES_TRUE)' || lack 'a build without --disable-examples'; \
	$(PKG_CONFIG) --exists cmocka || lack 'the package libcmocka-dev'; \
	command -v $(PROTOC) >/dev/null || lack 'the package protobuf-compiler'; \
	$(PYTHON) -c 'import google.protobuf' || lack 'the packages python3 and python3-protobuf'

# For .ci/lint: flags with which any source file compiles, from the build directory.
.PHONY: lint-flags
lint-flags: $(BUILT_SOURCES)
	@echo '$(DEFS) $(AM_CPPFLAGS) -Wall -Wextra -pthread $(EVENT_CFLAGS) $(JEMALLOC_CFLAGS)' \
	  '$(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS) $(GLIB_CFLAGS) $(CMOCKA_CFLAGS)' \
	  $(starpu_cflags) \
	  '$(PYTHON_CFLAGS) $(DW_CFLAGS) $(URING_CFLAGS) $(MPI_CFLAGS) $(OPENCL_CFLAGS)' \
	  '$(HWLOC_CFLAGS) $(MOUNT_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS) $(OPENBLAS_CFLAGS) $(LAPACKE_CFLAGS)'

# For .ci/run, which chooses among them.
.PHONY: list-tests list-test-programs
list-tests:
	@printf '%s\n' $(TESTS)
list-test-programs:
	@printf '%s\n' $(check_PROGRAMS)
