#include "daemon/host/self.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct self self;
atomic_uint meetings;

void give_up(const char *what, int error)
{
    (void)fprintf(stderr, HOST_PROGRAM ": cannot %s: %s\n", what, strerrordesc_np(-error));
    _exit(EXIT_FAILURE);
}
