check_PROGRAMS += tests/cxx/typed
TESTS += tests/cxx/typed
tests_cxx_typed_SOURCES = \
	tests/cxx/coroutines.cc \
	tests/cxx/harness.cc \
	tests/cxx/harness.hpp \
	tests/cxx/values.cc
tests_cxx_typed_CXXFLAGS = $(CXX20_FLAGS)
tests_cxx_typed_LDADD = tests/system/libdaemon.la $(cxx_libs) $(CMOCKA_LIBS)
tests_cxx_typed_LDFLAGS = -no-install

# This one compiles the examples, each with the one command that a user would type.
TESTS += tests/cxx/test_programs.py
EXTRA_DIST += \
	examples/cxx/cholesky.cc \
	examples/cxx/queens.cc \
	examples/cxx/quicksort.cc \
	examples/cxx/twins/cholesky_openmp.cc \
	examples/cxx/twins/queens_tbb.cc \
	examples/cxx/twins/quicksort_tbb.cc \
	tests/cxx/mistakes.txt \
	tests/cxx/test_programs.py
