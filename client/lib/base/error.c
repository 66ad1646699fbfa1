#include "client/lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char last_error[ERROR_MESSAGE_MAX];

const char *phl_last_error(void)
{
    return last_error;
}

/* One of the values may be the last error itself, so the new message is built in another buffer. */
__attribute__((format(printf, 2, 0))) static void set_message(int code, const char *format,
                                                              va_list values)
{
    char text[ERROR_MESSAGE_MAX];
    char words[128];
    (void)vsnprintf(text, sizeof text, format, values);
    size_t length = strlen(text);
    if (code < 0)
        (void)snprintf(text + length, sizeof text - length, ": %s",
                       strerror_r(-code, words, sizeof words));
    memcpy(last_error, text, strlen(text) + 1);
}

void error_set(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    set_message(0, format, values);
    va_end(values);
}

void error_set_errno(int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    set_message(code, format, values);
    va_end(values);
}

void error_set_from_wire(const Phlwire__Error *wire)
{
    int length = (int)wire->message.len;
    int kernel_length = (int)wire->kernel.len;
    const char *message = (const char *)wire->message.data;
    const char *kernel = (const char *)wire->kernel.data;
    if (length && kernel_length)
        error_set("%.*s: %.*s", kernel_length, kernel, length, message);
    else if (length)
        error_set("%.*s", length, message);
    else if (kernel_length)
        error_set_errno(wire->code, "%.*s", kernel_length, kernel);
    else
        error_set_errno(wire->code, "the daemon reports");
}

Phlwire__Error error_to_wire(int code, const char *message)
{
    Phlwire__Error wire = PHLWIRE__ERROR__INIT;
    wire.code = code > 0 ? -code : code;
    if (message)
        wire.message =
            (ProtobufCBinaryData){strnlen(message, ERROR_MESSAGE_MAX), (uint8_t *)message};
    return wire;
}

/* Copies text to *space with a terminator, moves *space past it, and returns the copy. */
static const char *text_place(char **space, ProtobufCBinaryData text)
{
    char *copy = *space;
    if (text.len)
        memcpy(copy, text.data, text.len);
    copy[text.len] = '\0';
    *space += text.len + 1;
    return copy;
}

int error_new(const Phlwire__Error *wire, phl_error **error)
{
    phl_error *made = malloc(sizeof *made + wire->message.len + wire->kernel.len + 2);
    if (!made)
        return FAIL_MEMORY();
    char *space = (char *)(made + 1);
    made->code = wire->code;
    made->origin = wire->origin;
    made->message = text_place(&space, wire->message);
    made->kernel = text_place(&space, wire->kernel);
    *error = made;
    return 0;
}

void phl_error_free(phl_error *error)
{
    free(error);
}
