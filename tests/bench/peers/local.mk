# Only `make bench` and `make bench-programs` build the peers, so configure knows nothing of them.

# TASKFLOW_PREFIX, from the command line or the environment, is where Taskflow is installed.
CLANG = clang
starpu_cflags = $$($(PKG_CONFIG) --silence-errors --cflags starpu-1.3)
starpu_libs = $$($(PKG_CONFIG) --libs starpu-1.3)
taskflow_flags = -std=c++20 -isystem $(TASKFLOW_PREFIX)/include

peer_archives = tests/bench/peers/libpeer.la tests/bench/peers/libcholesky.la
EXTRA_LTLIBRARIES = $(peer_archives)
tests_bench_peers_libpeer_la_SOURCES = tests/bench/peers/peer.c tests/bench/peers/peer.h
tests_bench_peers_libcholesky_la_SOURCES = tests/bench/peers/cholesky.c tests/bench/peers/cholesky.h
peer_code = tests/bench/peers/libpeer.la tests/bench/librace.la tests/bench/libdoubles.la \
	tests/bench/libkeys.la tests/bench/libtally.la
peer_libs = $(peer_code) $(example_libs)
cholesky_code = tests/bench/peers/libcholesky.la tests/bench/tiled/libtiled.la
cholesky_libs = $(cholesky_code) $(example_libs)
beside_code = tests/bench/beside/libcase.la
beside_libs = $(beside_code) $(example_libs)

plain_peers = \
	tests/bench/peers/cholesky_openblas \
	tests/bench/peers/memory \
	tests/bench/peers/serial \
	tests/bench/peers/socket
gomp_peers = tests/bench/peers/gomp tests/bench/peers/cholesky_gomp tests/bench/peers/beside_gomp
omp_peers = tests/bench/peers/omp tests/bench/peers/cholesky_omp
starpu_peers = tests/bench/peers/starpu tests/bench/peers/cholesky_starpu
tbb_peers = tests/bench/peers/tbb tests/bench/peers/beside_tbb
all_peers = $(plain_peers) $(gomp_peers) $(omp_peers) $(starpu_peers) $(tbb_peers) \
	tests/bench/peers/taskflow
CLEANFILES += $(all_peers) $(peer_archives)

EXTRA_DIST += \
	tests/bench/peers/beside_openmp.c \
	tests/bench/peers/beside_tbb.cc \
	tests/bench/peers/cholesky_openblas.c \
	tests/bench/peers/cholesky_openmp.c \
	tests/bench/peers/cholesky_starpu.c \
	tests/bench/peers/memory.c \
	tests/bench/peers/openmp.c \
	tests/bench/peers/serial.c \
	tests/bench/peers/socket.c \
	tests/bench/peers/starpu.c \
	tests/bench/peers/starpu_pool.h \
	tests/bench/peers/taskflow.cc \
	tests/bench/peers/tbb.cc

# Each peer is one file, compiled and linked in one step with the flags that the daemon has.
# A change to the client library is no reason to compile it again.
link_peer = $(AM_V_GEN)$(LIBTOOL) --quiet --tag=CC --mode=link
peer_flags = -no-install -o $@ $(AM_CPPFLAGS) $(CPPFLAGS) $(LDFLAGS)
c_peer = $(peer_flags) $(AM_CFLAGS) $(CFLAGS) $<
cxx_peer = $(peer_flags) $(AM_CXXFLAGS) $(CXXFLAGS) -DNDEBUG $<

tests/bench/peers/serial: tests/bench/peers/serial.c $(peer_code) | $(example_libs)
	$(link_peer) $(CC) $(c_peer) $(peer_libs)
tests/bench/peers/socket: tests/bench/peers/socket.c $(peer_code) | $(example_libs)
	$(link_peer) $(CC) $(c_peer) $(peer_libs)
tests/bench/peers/memory: tests/bench/peers/memory.c $(peer_code) | $(example_libs)
	$(link_peer) $(CC) $(c_peer) $(peer_libs)
tests/bench/peers/gomp: tests/bench/peers/openmp.c $(peer_code) | $(example_libs)
	$(link_peer) gcc -fopenmp -DWITH_LIBGOMP $(c_peer) $(peer_libs)
tests/bench/peers/omp: tests/bench/peers/openmp.c $(peer_code) | $(example_libs)
	$(link_peer) $(CLANG) -fopenmp=libomp $(c_peer) $(peer_libs)
tests/bench/peers/starpu: tests/bench/peers/starpu.c $(peer_code) | $(example_libs)
	$(link_peer) $(CC) $(starpu_cflags) $(c_peer) $(peer_libs) $(starpu_libs)
tests/bench/peers/tbb: tests/bench/peers/tbb.cc $(peer_code) | $(example_libs)
	$(link_peer) $(CXX) $(cxx_peer) $(peer_libs) -ltbb
tests/bench/peers/taskflow: tests/bench/peers/taskflow.cc $(peer_code) | $(example_libs)
	$(link_peer) $(CXX) $(cxx_peer) $(taskflow_flags) $(peer_libs)

tests/bench/peers/cholesky_openblas: tests/bench/peers/cholesky_openblas.c $(cholesky_code) | $(example_libs)
	$(link_peer) $(CC) $(c_peer) $(cholesky_libs)
tests/bench/peers/cholesky_gomp: tests/bench/peers/cholesky_openmp.c $(cholesky_code) | $(example_libs)
	$(link_peer) gcc -fopenmp $(c_peer) $(cholesky_libs)
tests/bench/peers/cholesky_omp: tests/bench/peers/cholesky_openmp.c $(cholesky_code) | $(example_libs)
	$(link_peer) $(CLANG) -fopenmp=libomp $(c_peer) $(cholesky_libs)
tests/bench/peers/cholesky_starpu: tests/bench/peers/cholesky_starpu.c $(cholesky_code) | $(example_libs)
	$(link_peer) $(CC) $(starpu_cflags) $(c_peer) $(cholesky_libs) $(starpu_libs)

tests/bench/peers/beside_gomp: tests/bench/peers/beside_openmp.c $(beside_code) | $(example_libs)
	$(link_peer) gcc -fopenmp $(c_peer) $(beside_libs)
tests/bench/peers/beside_tbb: tests/bench/peers/beside_tbb.cc $(beside_code) | $(example_libs)
	$(link_peer) $(CXX) $(cxx_peer) $(beside_libs) -ltbb

$(starpu_peers): tests/bench/peers/starpu_pool.h

# A peer is wanted if its compiler finds its header. The comparison names those that are not there.
bench-programs: all always
	@wanted='$(plain_peers) tests/bench/typed'; \
	offer() { \
	  if echo "#include <$$2>" | $$3 -E - >/dev/null 2>&1; then wanted="$$wanted $$1"; \
	  else rm -f $$1; fi; \
	}; \
	offer '$(gomp_peers)' omp.h 'gcc -fopenmp'; \
	offer '$(omp_peers)' omp.h '$(CLANG) -fopenmp=libomp'; \
	offer '$(starpu_peers)' starpu.h "$(CC) $(starpu_cflags)"; \
	offer '$(tbb_peers) tests/bench/loops' oneapi/tbb/version.h '$(CXX) -x c++'; \
	offer tests/bench/peers/taskflow taskflow/core/task_group.hpp \
	  "$(CXX) -x c++ $(taskflow_flags)"; \
	$(MAKE) $(AM_MAKEFLAGS) $$wanted
