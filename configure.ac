AC_PREREQ([2.69])
AC_INIT([Phalanstery], [0.1.0], [], [phalanstery])
AC_CONFIG_SRCDIR([proto/phalanstery.proto])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects dist-xz no-dist-gzip -Wall])
AM_SILENT_RULES([yes])

dnl PHL_OWN_FOLDER(name, default, what goes there) adds the option --with-NAME.
AC_DEFUN([PHL_OWN_FOLDER],
  [AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=DIR], [$3 @<:@$2@:>@])], [$1=$withval], [$1='$2'])
   AS_CASE([$$1], [/* | '${'*], [], [AC_MSG_ERROR([--with-$1 takes an absolute path])])
   AC_SUBST([$1])])

dnl systemd searches these under /usr and /usr/local, and that of the user units under ~/.local.
PHL_OWN_FOLDER([systemdsystemunitdir], [${prefix}/lib/systemd/system], [the system's units])
PHL_OWN_FOLDER([systemduserunitdir], [${datadir}/systemd/user], [the users' units])
PHL_OWN_FOLDER([sysusersdir], [${prefix}/lib/sysusers.d], [the entry for systemd-sysusers])

dnl Libtool, the linker and pkg-config would split such a path, or hand it to a shell unquoted.
for phl_name in prefix exec_prefix bindir libdir includedir sysconfdir; do
  eval "phl_folder=\$$phl_name"
  phl_odd=$(printf %s "${phl_folder#\$\{*\}}" | LC_ALL=C tr -d 'A-Za-z0-9/._+@~\200-\377-'; echo .)
  AS_IF([test "$phl_odd" != .],
    [AC_MSG_ERROR([the $phl_name cannot contain "${phl_odd%.}": $phl_folder])])
done

dnl PHL_NEED_COMPILER(VARIABLE, candidates, Debian package)
AC_DEFUN([PHL_NEED_COMPILER],
  [AC_CHECK_TOOLS([$1], [$2])
   AS_IF([test -z "$$1"], [AC_MSG_ERROR([found none of "$2": install the package $3])])])

PHL_NEED_COMPILER([CC], [gcc cc clang], [gcc])
PHL_NEED_COMPILER([CXX], [g++ c++ clang++], [g++])
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])

dnl PHL_NEED(VARIABLE, pkg-config module, Debian package)
AC_DEFUN([PHL_NEED],
  [PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$2 is missing: install the package $3])])])

PHL_NEED([PROTOBUF], [libprotobuf-c >= 1.4], [libprotobuf-c-dev])
PHL_NEED([EVENT], [libevent_pthreads >= 2.1], [libevent-dev])
PHL_NEED([JEMALLOC], [jemalloc >= 5.3], [libjemalloc-dev])
PHL_NEED([MOUNT], [mount], [libmount-dev])
PHL_NEED([HWLOC], [hwloc >= 2.5], [libhwloc-dev])
PHL_NEED([URING], [liburing >= 2.3], [liburing-dev])
PHL_NEED([SYSTEMD], [libsystemd >= 246], [libsystemd-dev])
PHL_NEED([INIH], [inih], [libinih-dev])
PHL_NEED([XXHASH], [libxxhash >= 0.8], [libxxhash-dev])
PHL_NEED([DW], [libdw], [libdw-dev])
PHL_NEED([JANSSON], [jansson], [libjansson-dev])
PHL_NEED([SMARTCOLS], [smartcols], [libsmartcols-dev])
PHL_NEED([GLIB], [glib-2.0], [libglib2.0-dev])

dnl For hosts and launchers: see daemon/host/local.mk. Debian's -dev packages have these archives.
phl_libs=$LIBS
STATIC_LIBS="$($PKG_CONFIG --libs-only-L libevent_core glib-2.0 libprotobuf-c) -l:libevent_pthreads.a"
STATIC_LIBS="$STATIC_LIBS -l:libevent_core.a -l:libglib-2.0.a -l:libprotobuf-c.a"
LIBS="$STATIC_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])], [],
  [AC_MSG_ERROR([the static libraries of libevent, GLib and protobuf-c are missing])])
LIBS=$phl_libs
AC_SUBST([STATIC_LIBS])

AC_ARG_ENABLE([examples],
  [AS_HELP_STRING([--disable-examples], [leave out the examples, the benchmark and OpenBLAS])])
AM_CONDITIONAL([EXAMPLES], [test "$enable_examples" != no])
AM_COND_IF([EXAMPLES],
  [PHL_NEED([OPENBLAS], [openblas], [libopenblas-pthread-dev or use --disable-examples])
   PHL_NEED([LAPACKE], [lapacke], [liblapacke-dev or use --disable-examples])])

dnl PHL_MAY_USE(VARIABLE, name, pkg-config module, Debian package, for what) adds --with-NAME and
dnl the conditional HAVE_VARIABLE. By default the part is built if its library is there.
AC_DEFUN([PHL_MAY_USE],
  [AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave out $5])], [], [with_$2=check])
   AS_CASE([$with_$2], [no], [],
     [check], [PKG_CHECK_MODULES([$1], [$3], [with_$2=yes], [with_$2=no])],
     [PHL_NEED([$1], [$3], [$4])])
   AM_CONDITIONAL([HAVE_$1], [test "$with_$2" != no])])

PHL_MAY_USE([MPI], [mpi], [ompi-c], [libopenmpi-dev], [libphalanstery-mpi])
PHL_MAY_USE([OPENCL], [opencl], [OpenCL], [ocl-icd-opencl-dev], [the OpenCL example])

AC_ARG_VAR([NVCC], [the compiler of the CUDA example])
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [leave out the CUDA example])], [],
  [with_cuda=check])
AS_IF([test "$with_cuda" = no], [NVCC=], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])])
AS_IF([test "$with_cuda" = yes && test -z "$NVCC"], [AC_MSG_ERROR([--with-cuda needs nvcc])])
AM_CONDITIONAL([HAVE_CUDA], [test -n "$NVCC"])

AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"],
  [AC_MSG_ERROR([protoc-c is missing: install the package protobuf-c-compiler])])

dnl What only the tests need may be installed later. `make check` says if it is missing.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [CMOCKA_LIBS=-lcmocka])
AC_PATH_PROG([PROTOC], [protoc], [protoc])

dnl The first python3 in $PATH may be one that does not see the system's modules.
AC_ARG_VAR([PYTHON], [the Python 3 that runs tests; it needs the protobuf module])
AC_CACHE_CHECK([for a Python 3 with protobuf], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import google.protobuf' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=/usr/bin/python3],
    [/usr/bin$PATH_SEPARATOR$PATH])])
PYTHON=$ac_cv_path_PYTHON

dnl The package needs only the limited API, so one build serves all later versions of Python.
AC_ARG_WITH([python],
  [AS_HELP_STRING([--with-python=PROGRAM], [build the Python package for it @<:@/usr/bin/python3@:>@])],
  [], [with_python=check])
AS_CASE([$with_python], [yes | check], [PYTHON_FOR_PACKAGE=/usr/bin/python3],
  [PYTHON_FOR_PACKAGE=$with_python])
AC_MSG_CHECKING([for the headers of Python 3.11 or later])
phl_python_headers=
AS_IF([test "$with_python" != no],
  [phl_python_headers=$("$PYTHON_FOR_PACKAGE" -c 'import sys, sysconfig
if sys.version_info >= (3, 11): print(sysconfig.get_path("include"))' 2>/dev/null)])
AS_IF([test -f "$phl_python_headers/Python.h"], [], [phl_python_headers=])
AC_MSG_RESULT([${phl_python_headers:-no}])
AS_CASE([$with_python:$phl_python_headers], [no: | check: | *:?*], [],
  [AC_MSG_ERROR([$PYTHON_FOR_PACKAGE is not Python 3.11 or later with its headers: install the package python3-dev])])
AM_CONDITIONAL([HAVE_PYTHON], [test -n "$phl_python_headers"])
AC_SUBST([PYTHON_FOR_PACKAGE])
AC_SUBST([PYTHON_CFLAGS], ["${phl_python_headers:+-isystem $phl_python_headers}"])

dnl Debian's Python searches dist-packages under /usr and /usr/local, and site-packages elsewhere.
phl_site=site-packages
AM_COND_IF([HAVE_PYTHON],
  [phl_site=$("$PYTHON_FOR_PACKAGE" -c 'import os, site, sys
prefix = "/usr/local" if sys.argv[[1]] == "NONE" else sys.argv[[1]].rstrip("/")
known = [[os.path.relpath(path, prefix) for path in site.getsitepackages()
         if path.startswith(prefix + "/lib/")]]
print(known[[0]] if known else "lib/python%d.%d/site-packages" % sys.version_info[[:2]])' "$prefix")])
AC_ARG_WITH([pysitedir],
  [AS_HELP_STRING([--with-pysitedir=DIR], [the Python package @<:@where Python looks under the prefix@:>@])],
  [pysitedir=$withval], [pysitedir='${prefix}'/$phl_site])
AC_SUBST([pysitedir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([checks],
  [AS_HELP_STRING([--enable-checks], [assert the invariants on each job's path, which slows it])])
AS_IF([test "$enable_checks" = yes], [AC_DEFINE([ENABLE_CHECKS], [1], [See debug_assert().])])

dnl A job's path crosses many small files, and is a fifth shorter when they are optimised as one.
AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [do not optimise the daemon at link time])])
AS_IF([test "$enable_lto" != no],
  [AC_MSG_CHECKING([whether $CC optimises at link time])
   phl_cflags=$CFLAGS
   CFLAGS="$CFLAGS -Werror -flto=auto -ffat-lto-objects"
   AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])], [LTO='-flto=auto -ffat-lto-objects' NO_LTO=-fno-lto])
   CFLAGS=$phl_cflags
   AC_MSG_RESULT([${LTO:-no}])])
AC_SUBST([LTO])
AC_SUBST([NO_LTO])

dnl Intel's Skylake family decodes a jump anew each time if it touches a 32-byte boundary, which
dnl costs a job up to a twentieth. Only the GNU assembler for x86 has this option.
AC_MSG_CHECKING([whether the assembler keeps jumps within 32 bytes])
phl_cflags=$CFLAGS
PAD_JUMPS=-Wa,-mbranches-within-32B-boundaries
CFLAGS="$CFLAGS -Werror $PAD_JUMPS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [])], [], [PAD_JUMPS=])
CFLAGS=$phl_cflags
AC_MSG_RESULT([${PAD_JUMPS:-no}])
AC_SUBST([PAD_JUMPS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
