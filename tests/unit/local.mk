check_LTLIBRARIES += tests/unit/libworld.la
tests_unit_libworld_la_SOURCES = tests/unit/unit.h tests/unit/world.c tests/unit/world.h

world_libs = tests/unit/libworld.la $(runtime_libs) $(CMOCKA_LIBS)

unit_tests = \
	tests/unit/cgroups \
	tests/unit/depth \
	tests/unit/deque \
	tests/unit/epochs \
	tests/unit/event_loop \
	tests/unit/fair_queue \
	tests/unit/jobs \
	tests/unit/names \
	tests/unit/out_of_memory \
	tests/unit/outcomes \
	tests/unit/search \
	tests/unit/slabs \
	tests/unit/store \
	tests/unit/topology \
	tests/unit/violations
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

tests_unit_cgroups_LDADD = \
	daemon/workers/libworkers.la $(runtime_libs) tests/system/libdaemon.la $(CMOCKA_LIBS)
tests_unit_depth_LDADD = $(world_libs)
tests_unit_deque_LDADD = $(CMOCKA_LIBS)
tests_unit_epochs_LDADD = $(world_libs)
tests_unit_event_loop_LDADD = $(daemon_libs) $(CMOCKA_LIBS)
tests_unit_jobs_LDADD = $(world_libs)
tests_unit_names_LDADD = $(world_libs)
tests_unit_outcomes_LDADD = $(world_libs)
tests_unit_search_LDADD = $(world_libs)
tests_unit_search_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=slab_collect
tests_unit_out_of_memory_LDADD = $(world_libs)
tests_unit_out_of_memory_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc
tests_unit_slabs_LDADD = daemon/runtime/slab/libslab.la daemon/base/libbase.la $(CMOCKA_LIBS)
tests_unit_violations_LDADD = $(world_libs)
tests_unit_store_LDADD = daemon/store/libstore.la daemon/base/libbase.la $(CMOCKA_LIBS)
tests_unit_fair_queue_CFLAGS = $(AM_CFLAGS) $(GLIB_CFLAGS)
tests_unit_fair_queue_LDADD = $(runtime_libs) $(GLIB_LIBS) $(CMOCKA_LIBS)
tests_unit_topology_LDADD = daemon/workers/libworkers.la $(runtime_libs) $(CMOCKA_LIBS)
