python_scripts = \
	%D%/test_arrays.py \
	%D%/test_executor.py \
	%D%/test_failures.py \
	%D%/test_functions.py \
	%D%/test_joblib.py \
	%D%/test_kernels.py \
	%D%/test_order.py \
	%D%/test_ported.py \
	%D%/test_programs.py
EXTRA_DIST += $(python_scripts) %D%/cpython_suite.py %D%/installed.sh %D%/pools.py

.PHONY: installcheck-python
installcheck-local: installcheck-python

if HAVE_PYTHON
TESTS += $(python_scripts)
check_LTLIBRARIES += %D%/kernels.la
%C%_kernels_la_SOURCES = %D%/kernels.c
%C%_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

installcheck-python:
	PYTHONPATH='$(pysitedir)' bash $(srcdir)/%D%/installed.sh '$(PYTHON_FOR_PACKAGE)' '$(pysitedir)' \
	  '$(docdir)/README'
endif
