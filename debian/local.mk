EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/libphalanstery-dev.install \
	debian/libphalanstery-host0.install \
	debian/libphalanstery-mpi-dev.install \
	debian/libphalanstery-mpi0.install \
	debian/libphalanstery0.install \
	debian/phalanstery.install \
	debian/python3-phalanstery.install \
	debian/rules \
	debian/source/format

deb_profiles =
if !HAVE_MPI
deb_profiles += pkg.phalanstery.nompi
endif
if !HAVE_PYTHON
deb_profiles += nopython
endif

# Builds the packages from what the tarball holds, and leaves them here. Those for MPI and Python
# come only if this build has them. They take no other option of this build, and none of this make's.
.PHONY: deb
deb: distdir
	@command -v dh >/dev/null || { echo 'The packages need the package debhelper.' >&2; exit 1; }
	@test "$$(dpkg-parsechangelog -l $(srcdir)/debian/changelog -S Version)" = '$(VERSION)' || \
	  { echo 'debian/changelog must begin with the version $(VERSION).' >&2; exit 1; }
	cd $(distdir) && env -u MAKEFLAGS -u MAKELEVEL DEB_BUILD_PROFILES='$(deb_profiles)' \
	  dpkg-buildpackage --build=binary --no-sign
	rm -rf $(distdir) $(PACKAGE)_$(VERSION)_*.buildinfo $(PACKAGE)_$(VERSION)_*.changes

CLEANFILES += *.deb
