noinst_LTLIBRARIES += tests/bench/beside/libboard.la
tests_bench_beside_libboard_la_SOURCES = \
	tests/bench/beside/board.c \
	tests/bench/beside/board.h \
	tests/bench/beside/work.h

noinst_LTLIBRARIES += tests/bench/beside/libcase.la
tests_bench_beside_libcase_la_SOURCES = \
	tests/bench/beside/case.h \
	tests/bench/beside/measure.c \
	tests/bench/beside/options.c
tests_bench_beside_libcase_la_LIBADD = tests/bench/beside/libboard.la

noinst_LTLIBRARIES += tests/bench/beside_kernels.la
tests_bench_beside_kernels_la_SOURCES = tests/bench/beside/kernels.c
tests_bench_beside_kernels_la_LIBADD = tests/bench/beside/libboard.la
tests_bench_beside_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
