#include "daemon/host/self.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct self self;
atomic_uint meetings;

void give_up(const char *what, int code)
{
    (void)fprintf(stderr, "%s: cannot %s: %s\n", program_invocation_short_name, what,
                  strerrordesc_np(-code));
    _exit(EXIT_FAILURE);
}
