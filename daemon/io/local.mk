
pkginclude_HEADERS += include/phalanstery/io.h
