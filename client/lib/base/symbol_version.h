/* Exports a function in more than one symbol version: docs/compatibility.md says when. */
#pragma once

/*
 * Follows the function's definition. `symbol` is "NAME@VERSION", or "NAME@@VERSION" for the version
 * that new programs get. GCC's link-time optimizer needs the attribute, which Clang lacks.
 */
#if __has_attribute(symver)
#define SYMBOL_VERSION(function, symbol)                                                           \
    __attribute__((symver(symbol))) __typeof__(function) function
#else
#define SYMBOL_VERSION(function, symbol) __asm__(".symver " #function ", " symbol)
#endif
