python_modules = \
	%D%/phalanstery/__init__.py \
	%D%/phalanstery/__main__.py \
	%D%/phalanstery/_access.py \
	%D%/phalanstery/_arguments.py \
	%D%/phalanstery/_array.py \
	%D%/phalanstery/_configuration.py \
	%D%/phalanstery/_core.pyi \
	%D%/phalanstery/_crash.py \
	%D%/phalanstery/_daemon.py \
	%D%/phalanstery/_definitions.py \
	%D%/phalanstery/_dispatcher.py \
	%D%/phalanstery/_errors.py \
	%D%/phalanstery/_executor.py \
	%D%/phalanstery/_failures.py \
	%D%/phalanstery/_future.py \
	%D%/phalanstery/_guards.py \
	%D%/phalanstery/_host.pyi \
	%D%/phalanstery/_inheritance.py \
	%D%/phalanstery/_inputs.py \
	%D%/phalanstery/_installation.pyi \
	%D%/phalanstery/_kernels.py \
	%D%/phalanstery/_mapped.py \
	%D%/phalanstery/_messages.py \
	%D%/phalanstery/_namespace.py \
	%D%/phalanstery/_owner.py \
	%D%/phalanstery/_pickler.py \
	%D%/phalanstery/_rebuild.py \
	%D%/phalanstery/_reducers.py \
	%D%/phalanstery/_references.py \
	%D%/phalanstery/_results.py \
	%D%/phalanstery/_session.py \
	%D%/phalanstery/_worker.py \
	%D%/phalanstery/_workers.py \
	%D%/phalanstery/joblib.py \
	%D%/phalanstery/private.conf \
	%D%/phalanstery/py.typed
EXTRA_DIST += $(python_modules) %D%/build_wheel.py pyproject.toml

.PHONY: install-python uninstall-python clean-python
install-data-hook: install-python
uninstall-local: uninstall-python
clean-local: clean-python

if HAVE_PYTHON
pypackagedir = $(pysitedir)/phalanstery
pypackage_DATA = $(python_modules)

python_cflags = $(AM_CFLAGS) $(PYTHON_CFLAGS)
python_ldflags = -module -avoid-version -shared -shrext .abi3.so

noinst_LTLIBRARIES += %D%/binding/libcommon.la
%C%_binding_libcommon_la_CFLAGS = $(python_cflags)
%C%_binding_libcommon_la_SOURCES = \
	%D%/binding/api.h \
	%D%/binding/mapping.c \
	%D%/binding/mapping.h \
	%D%/binding/message.c \
	%D%/binding/message.h \
	%D%/binding/view.c \
	%D%/binding/view.h

# An installation links these again, with the installed libraries.
pypackage_LTLIBRARIES = %D%/_core.la %D%/_host.la
installing_extensions = install-pypackageLTLIBRARIES
$(installing_extensions): install-libLTLIBRARIES

%C%__core_la_CFLAGS = $(python_cflags)
%C%__core_la_LDFLAGS = $(python_ldflags)
%C%__core_la_LIBADD = %D%/binding/libcommon.la client/lib/libphalanstery.la
%C%__core_la_SOURCES = \
	%D%/binding/buffers.c \
	%D%/binding/core.c \
	%D%/binding/functions.h \
	%D%/binding/handle.c \
	%D%/binding/handle.h \
	%D%/binding/outcomes.c \
	%D%/binding/plugins.c \
	%D%/binding/submit.c \
	%D%/binding/task.c \
	%D%/binding/task.h \
	%D%/binding/values.c

%C%__host_la_CFLAGS = $(python_cflags)
%C%__host_la_LDFLAGS = $(python_ldflags)
%C%__host_la_LIBADD = %D%/binding/libcommon.la daemon/libphalanstery-host.la
%C%__host_la_SOURCES = %D%/binding/host.c

# In a build, PYTHONPATH=client/python/site finds the package.
built_package = %D%/site/phalanstery
noinst_DATA = $(built_package)/_installation.py
$(built_package)/_installation.py: Makefile
	$(AM_V_GEN)rm -rf $(built_package) && $(MKDIR_P) $(built_package) && \
	for file in $(python_modules); do ln -s "$(abs_srcdir)/$$file" $(built_package) || exit; done && \
	ln -s ../../.libs/_core.abi3.so ../../.libs/_host.abi3.so $(built_package) && \
	echo 'COMMAND = "../../../cli/phalanstery"' >$@

# Workers start much sooner from compiled modules. The paths are relative, so the tree can be moved.
install-python:
	rm -f '$(DESTDIR)$(pypackagedir)'/*.la
	echo "COMMAND = \"$$(realpath -ms --relative-to='$(pypackagedir)' '$(bindir)')/phalanstery\"" \
	  >'$(DESTDIR)$(pypackagedir)/_installation.py'
	'$(PYTHON_FOR_PACKAGE)' -m compileall -q -d '$(pypackagedir)' '$(DESTDIR)$(pypackagedir)'

uninstall-python:
	rm -rf '$(DESTDIR)$(pypackagedir)'

clean-python:
	rm -rf %D%/site
endif
